// Writing commits, many to a git process. No ref moves.
import { must, refusal, remedy } from "../system/errors.ts";
import { decode, encode } from "../system/text.ts";
import { type Commit, lookUpCommits } from "./commits.ts";
import type { Entry } from "./objects.ts";
import { WITHOUT_INDEX } from "./process.ts";
import type { Repository, Signatures } from "./repository.ts";

/** A commit's id, or the position of an earlier commit in the same batch. */
export type CommitLink = string | number;

/** A file that the repository does not have yet. */
export interface NewFile {
  mode: string;
  text: string;
}

export interface Edit {
  /** Ends in a slash for a whole folder. */
  path: string;
  to: Entry | NewFile | null;
}

export interface NewCommit {
  parents: CommitLink[];
  /** Default: the first parent's tree. */
  tree?: string;
  /** Applied on top of the tree. */
  edits?: readonly Edit[];
  message?: string;
  author?: string;
}

export interface Written {
  oid: string;
  tree: string;
}

/** The author of commits that are made only as input for git, and never reach a branch. */
export const THROWAWAY: Signatures = {
  author: "holdfast <holdfast> 4000000000 +0000",
  committer: "holdfast <holdfast> 4000000000 +0000",
};

/** fast-import needs a branch to commit on. It is reset before the end, so it is never written. */
const UNWRITTEN_REF = "refs/holdfast/import";

/** One pack is quicker to write than many files, but small packs pile up. */
const WORTH_A_PACK = 16;
const AS_PACK = { "fastimport.unpackLimit": "0" };
const AS_LOOSE_OBJECTS = { "core.fsync": "committed", "core.fsyncMethod": "batch" };

/** glibc would hand zlib's buffers back to the kernel after each object, which doubles the time. See mallopt(3). */
const KEEP_FREED_MEMORY = { MALLOC_TOP_PAD_: String(4 * 1024 * 1024) };

/** A path in git's C-style quotes. */
export function quotePath(path: string): string {
  return `"${path.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
}

/** Writes unsigned commits with one `fast-import`. */
export async function writeCommits(
  repo: Repository,
  commits: readonly NewCommit[],
  who: Signatures = THROWAWAY,
): Promise<Written[]> {
  if (commits.length === 0) return [];
  const stream = commits.map((commit, at) => importCommand(commit, at, who)).join("");
  const answers = await repo.git.text(["fast-import", "--quiet", "--done", "--date-format=raw-permissive"], {
    env: { ...WITHOUT_INDEX.env, ...KEEP_FREED_MEMORY },
    input: `${stream}reset ${UNWRITTEN_REF}\n\ndone\n`,
    config: {
      // Under core.ignorecase, fast-import would fold two names into one.
      "core.ignorecase": "false",
      // Trees are mostly ids, which hardly shrink, and all of them are read back at once.
      "pack.compression": "0",
      ...commits.length >= WORTH_A_PACK ? AS_PACK : AS_LOOSE_OBJECTS,
    },
  });
  const written = Array.from(
    answers.matchAll(/^(\w+)\n(?:040000 tree (\w+)\t)?/gm),
    ([, oid = "", tree], at) => ({ oid, tree: tree ?? must(knownTree(commits[at]), "the tree of a commit") }),
  );
  if (written.length !== commits.length) throw new Error("git fast-import did not name every commit.");
  return written;
}

function importCommand(commit: NewCommit, at: number, who: Signatures): string {
  const { message = "", edits = [] } = commit;
  const parents = commit.parents.map((link) => typeof link === "number" ? `:${link + 1}` : link);
  return [
    ...(parents.length === 0 ? [`reset ${UNWRITTEN_REF}`] : []),
    `commit ${UNWRITTEN_REF}`,
    `mark :${at + 1}`,
    `author ${commit.author ?? who.author}`,
    `committer ${who.committer}`,
    dataCommand(message),
    ...parents.map((parent, position) => `${position === 0 ? "from" : "merge"} ${parent}`),
    ...(commit.tree ? [`M 040000 ${commit.tree} ""`] : []),
    // Deletions come first, so that a file can become a folder.
    ...edits.filter(({ to }) => to === null).map(editCommand),
    ...edits.filter(({ to }) => to !== null).map(editCommand),
    "",
    `get-mark :${at + 1}`,
    knownTree(commit) ? "" : `ls :${at + 1} ""\n`,
  ].join("\n");
}

function editCommand({ path, to }: Edit): string {
  const name = quotePath(path.endsWith("/") ? path.slice(0, -1) : path);
  if (to === null) return `D ${name}`;
  return typeof to === "string" ? `M ${to} ${name}` : `M ${to.mode} inline ${name}\n${dataCommand(to.text)}`;
}

function dataCommand(text: string): string {
  return `data ${encode(text).length}\n${text}`;
}

function knownTree(commit: NewCommit | undefined): string | undefined {
  return commit?.edits?.length ? undefined : commit?.tree;
}

export function signsCommits(repo: Repository): boolean {
  return repo.settings.isOn("commit.gpgsign");
}

/** The signatures, dated no earlier than any of `parents`. git's walks of history rely on that order. */
export function notBefore(who: Signatures, parents: Iterable<Pick<Commit, "committedAt">>): Signatures {
  const latest = Array.from(parents).reduce((time, { committedAt }) => Math.max(time, committedAt), 0);
  const dated = (signature: string): string =>
    signature.replace(/\d+(?= [+-]\d+$)/, (seconds) => String(Math.max(Number(seconds), latest)));
  return { author: dated(who.author), committer: dated(who.committer) };
}

/** Writes commits for users' branches: signed when git is set to sign, which takes a process each. */
export async function writeUserCommits(
  repo: Repository,
  commits: readonly NewCommit[],
  signatures: Signatures,
): Promise<Written[]> {
  const known = commits.flatMap(({ parents }) => parents.filter((link) => typeof link === "string"));
  const who = notBefore(signatures, (await lookUpCommits(repo, known)).values());
  const unsigned = await writeCommits(repo, commits, who);
  if (!signsCommits(repo)) return unsigned;
  const signed: Written[] = [];
  for (const [at, commit] of commits.entries()) {
    const { tree } = must(unsigned[at]);
    const oids = commit.parents.map((link) => typeof link === "number" ? must(signed[link]).oid : link);
    const parents = oids.flatMap((oid) => ["-p", oid]);
    const result = await repo.git.attempt(["commit-tree", "-S", ...parents, tree], {
      input: commit.message ?? "",
      config: { "i18n.commitEncoding": "UTF-8", "core.fsync": "committed" },
      env: {
        ...identityVariables("AUTHOR", commit.author ?? who.author),
        ...identityVariables("COMMITTER", who.committer),
      },
    });
    if (result.code !== 0) {
      throw refusal(
        "signing-failed",
        `git is set to sign commits, and could not: ${result.stderr.trim()}`,
        remedy("Make the signing key available, then run the same command again."),
      );
    }
    signed.push({ oid: decode(result.stdout).trim(), tree });
  }
  return signed;
}

function identityVariables(role: string, signature: string): Record<string, string> {
  const [, name = "", email = "", date = ""] = /^(.*?) ?<(.*)> (.*)$/.exec(signature) ?? [];
  return { [`GIT_${role}_NAME`]: name, [`GIT_${role}_EMAIL`]: email, [`GIT_${role}_DATE`]: `@${date}` };
}
