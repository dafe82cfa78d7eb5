// What a sandbox holds after a step: every ref and commit, from one git call, and every file on disk.
import fs from "node:fs";
import { join } from "node:path";
import { tokensIn, treeOf } from "./cells.ts";

export const EXPORT = "git fast-export --glob='refs/*' --full-tree --show-original-ids";

/** Reads the output of EXPORT. Adds its commits to `commits`, and returns each ref's commit. */
function readExport(stream, commits) {
  const marked = new Map();
  const refs = new Map();
  let ref, item;
  for (let at = 0; at < stream.length;) {
    const end = stream.indexOf("\n", at);
    const [word, ...rest] = stream.toString("latin1", at, end).split(" ");
    at = end + 1;
    if (word === "blob") item = {};
    else if (word === "reset") [ref, item] = [rest[0], null];
    else if (word === "commit") refs.set(rest[0], item = { parents: [], files: [] });
    else if (word === "mark") marked.set(rest[0], item);
    else if (word === "original-oid") item.oid = rest[0];
    else if (word === "committer") item.date = Number(rest.at(-2));
    else if (word === "data") item.text = stream.toString("latin1", at, at += Number(rest[0]));
    else if (word === "from" && item === null) refs.set(ref, marked.get(rest[0]));
    else if (word === "from" || word === "merge") item.parents.push(commits.get(marked.get(rest[0]).oid));
    else if (word === "M") {
      item.files.push({ path: rest[2], text: marked.get(rest[1]).text, executable: rest[0] === "100755" });
    }
    if (word === "original-oid" && item.files && !commits.has(item.oid)) commits.set(item.oid, item);
  }
  for (const commit of commits.values()) commit.tree ??= treeOf(commit.files);
  return new Map([...refs].map(([name, commit]) => [name, commits.get(commit.oid)]));
}

/** The commits that these reach, themselves included. */
export function ancestry(...tips) {
  const found = new Set(tips);
  for (const commit of found) for (const parent of commit.parents) found.add(parent);
  return found;
}

/** The files under a folder, but for those in folders whose name `skipped` matches. */
function filesUnder(folder, skipped) {
  const entries = fs.existsSync(folder) ? fs.readdirSync(folder, { withFileTypes: true }) : [];
  return entries.filter(({ name }) => !skipped.test(name)).flatMap((entry) => {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) return filesUnder(path, skipped);
    const executable = (fs.statSync(path).mode & 0o100) !== 0;
    return [{ path: entry.name, text: fs.readFileSync(path, "latin1"), executable }];
  });
}

const tokensOf = (files) => files.flatMap((file) => tokensIn(file.text));

/** Whether a lane's worktree and the repository point at each other. */
function isLinked(folder) {
  const link = join(folder, ".git");
  if (!fs.existsSync(link)) return false;
  const back = join(fs.readFileSync(link, "utf8").replace("gitdir: ", "").trim(), "gitdir");
  return fs.existsSync(back) && fs.readFileSync(back, "utf8").trim() === link;
}

function readCheckout(folder) {
  const files = filesUnder(folder, /^\.(git|worktrees)$/);
  const isIgnored = (file) => file.path.endsWith(".env");
  return {
    tree: treeOf(files.filter((file) => !isIgnored(file))),
    ignored: tokensOf(files.filter(isIgnored)),
    tokens: tokensOf(files),
  };
}

/** `folders` maps the name of each branch that may have a checkout to its folder, from the repository. */
export function takeSnapshot(repository, folders, exported, commits) {
  const refs = readExport(exported, commits);
  const tipsUnder = (prefix) => [...refs].filter(([name]) => name.startsWith(prefix));
  const committed = (prefix) =>
    [...ancestry(...tipsUnder(prefix).map(([, tip]) => tip))].flatMap((commit) =>
      commit.tokens ??= tokensOf(commit.files)
    );
  const branches = new Map(tipsUnder("refs/heads/").map(([name, tip]) => [name.slice(11), tip]));
  const checkouts = new Map();
  for (const [name, relative] of folders) {
    const folder = join(repository, relative);
    if (!fs.existsSync(folder)) continue;
    checkouts.set(name, { ...readCheckout(folder), isLinked: name === "main" || isLinked(folder) });
  }
  const inUse = [...committed("refs/heads/"), ...[...checkouts.values()].flatMap((one) => one.tokens)];
  const trash = tokensOf(filesUnder(join(repository, ".git/holdfast/trash"), /^\.git$/));
  return {
    refs,
    branches,
    checkouts,
    main: branches.get("main"),
    upstream: refs.get("refs/remotes/origin/main"),
    /** The tokens in the user's own branches and checkouts. */
    inUse: new Set(inUse),
    /** The tokens that any ref, a checkout or the trash holds. */
    recoverable: new Set([...inUse, ...committed("refs/"), ...trash]),
  };
}
