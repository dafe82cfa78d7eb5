// Merges by `git merge-tree`, which needs no checkout. One process makes many merges.
import { join } from "../deps.ts";
import { mapLimited } from "../system/async.ts";
import { groupBy } from "../system/collections.ts";
import { must } from "../system/errors.ts";
import { exists, makeFolder, writeFile } from "../system/files.ts";
import { encode } from "../system/text.ts";
import { withDroppedLinesAsConflicts } from "./dropped_lines.ts";
import type { MergeAnswer, MergeQuestion, Stages, TreeQuestion } from "./merge_answer.ts";
import { linkUntrackedDrivers, writeMergeRules } from "./merge_folder.ts";
import { type Entry, isOid } from "./objects.ts";
import { type GitCall, lines, WITHOUT_INDEX } from "./process.ts";
import { isGitAtLeast, type Repository, withTemporaryFolder } from "./repository.ts";
import { exportCommit } from "./trees.ts";
import { type NewCommit, quotePath, writeCommits } from "./write_commits.ts";

export type { MergeAnswer, MergeQuestion, Stages, TreeQuestion };
export { changesMergeRules, mergeRulesOf } from "./merge_folder.ts";

/** git's names for kinds of conflict. In the last two, it moves a file to a path that has the side's label in it. */
const OF_CONTENT = /^CONFLICT ?\((contents|binary)\)/;
const MOVED_ASIDE = /^CONFLICT ?\((file\/directory|distinct modes)\)/;

/** Without `runsDrivers`, a merge that needs one of the user's drivers is not clean. */
export async function mergeCommits(
  repo: Repository,
  questions: readonly MergeQuestion[],
  { runsDrivers = true } = {},
): Promise<MergeAnswer[]> {
  const answers = new Map<MergeQuestion, MergeAnswer>();
  const askGroup = async ([attributes, group]: [string | undefined, MergeQuestion[]]): Promise<void> => {
    const results = await (
      attributes ? mergeWithAttributes(repo, group, attributes, runsDrivers) : mergePlainly(repo, group)
    );
    group.forEach((question, at) => answers.set(question, must(results[at])));
  };
  // A driver may not be safe to run twice at once, so merges that can run one take turns.
  const groups = groupBy(questions, ({ attributes }) => attributes);
  await mapLimited([...groups], askGroup, runsDrivers ? 1 : 4);
  return await withDroppedLinesAsConflicts(repo, questions.map((question) => must(answers.get(question))));
}

/** Merges trees. In the answers, `ours` and `theirs` are throw-away commits of those trees. */
export async function mergeTrees(
  repo: Repository,
  questions: readonly TreeQuestion[],
): Promise<MergeAnswer[]> {
  // git 2.39 cannot be told the base, so each question gets three commits in which it is the only one.
  const commits = questions.flatMap(({ base, ours, theirs }, at): NewCommit[] => [
    { parents: [], tree: base, message: "base\n" },
    { parents: [3 * at], tree: ours, message: "ours\n" },
    { parents: [3 * at], tree: theirs, message: "theirs\n" },
  ]);
  const written = await writeCommits(repo, commits);
  return await mergeCommits(
    repo,
    questions.map(({ attributes }, at) => (
      { ours: must(written[3 * at + 1]).oid, theirs: must(written[3 * at + 2]).oid, attributes }
    )),
  );
}

/** For each merge, the three versions of those of `paths` whose lines git merges, renames followed. */
export async function readStages(
  repo: Repository,
  questions: readonly MergeQuestion[],
  paths: readonly string[],
): Promise<Map<string, Stages>[]> {
  if (questions.length === 0) return [];
  // git names the versions only of a file that conflicts, so these paths get a driver that fails.
  return await withTemporaryFolder(repo, async (folder) => {
    const patterns = paths.map((path) => quotePath(`/${path.replace(/[\\*?[]/g, "\\$&")}`));
    writeFile(join(folder, ".gitattributes"), encode(lines(patterns.map((one) => `${one} merge=holdfast`))));
    const answers = await mergeTree(repo, [...questions], {
      cwd: folder,
      env: { GIT_DIR: repo.commonDir, GIT_WORK_TREE: folder },
      config: {
        ...driversReplacedBy(repo, "exit 1", ["holdfast", "union"]),
        "merge.holdfast.recursive": "text",
      },
    });
    return answers.map(({ stages }) => stages);
  });
}

export function hasMergeDrivers({ settings }: Repository): boolean {
  return settings.subsections("merge", "driver").size > 0;
}

/** Settings that make each of the user's drivers, and each in `builtIn`, run `command` instead. */
function driversReplacedBy(
  repo: Repository,
  command: string,
  builtIn: string[] = [],
): Record<string, string> {
  const names = [...repo.settings.subsections("merge", "driver").keys(), ...builtIn];
  return Object.fromEntries(names.map((name) => [`merge.${name}.driver`, command]));
}

function mergePlainly(repo: Repository, questions: MergeQuestion[]): Promise<MergeAnswer[]> {
  return mergeTree(repo, questions, {
    // git reads attributes from the folder that it runs in, and this one has none.
    cwd: repo.commonDir,
    env: { GIT_DIR: repo.commonDir },
    // Settings and info/attributes can still name a driver. `union` would hide every conflict.
    config: driversReplacedBy(repo, "git merge-file %A %O %B", ["union"]),
  });
}

function mergeWithAttributes(
  repo: Repository,
  questions: MergeQuestion[],
  tree: string,
  runsDrivers: boolean,
): Promise<MergeAnswer[]> {
  return withTemporaryFolder(repo, async (folder) => {
    const files = join(folder, "files");
    const config = await writeMergeRules(repo, tree, files);
    const flags = algorithmFlags(repo);
    const gitDir = exists(join(repo.gitDir, "modules")) ? repo.gitDir : repo.commonDir;
    const place = { cwd: files, env: { GIT_DIR: gitDir, GIT_WORK_TREE: files }, config };

    // A driver may be a script of the project, so it needs a whole checkout. That is slow, so the first try
    // replaces each driver by a command that only notes that git wanted one.
    const wanted = join(folder, "driver-wanted");
    const answers = await mergeTree(repo, questions, {
      cwd: files,
      env: { ...place.env, HOLDFAST_DRIVER_WANTED: wanted },
      config: { ...config, ...driversReplacedBy(repo, ': >"$HOLDFAST_DRIVER_WANTED"; exit 1') },
    }, flags);
    if (!runsDrivers || !exists(wanted)) return answers;
    for (const [at, question] of questions.entries()) {
      if (answers[at]?.isClean) continue;
      const ours = { commit: question.ours, folder: files, index: join(folder, "index") };
      await exportCommit(repo, ours, { env: { ...place.env, GIT_LFS_SKIP_SMUDGE: "1" }, config });
      linkUntrackedDrivers(repo, files);
      const outputFolder = join(folder, `output-${at}`);
      makeFolder(outputFolder);
      answers[at] = must((await mergeTree(repo, [question], { ...place, outputFolder }, flags))[0]);
    }
    return answers;
  });
}

/** From git 2.47 on, `git merge` follows `diff.algorithm`. `merge-tree` has to be told. */
function algorithmFlags({ version, settings }: Repository): string[] {
  const algorithm = settings.get("diff.algorithm");
  if (algorithm === undefined || algorithm === "histogram") return [];
  return isGitAtLeast(version, [2, 47]) ? [`--strategy-option=diff-algorithm=${algorithm}`] : [];
}

async function mergeTree(
  repo: Repository,
  questions: MergeQuestion[],
  call: GitCall,
  flags: string[] = [],
): Promise<MergeAnswer[]> {
  const fields = await repo.git.fields(["merge-tree", "--stdin", "--messages", ...flags], {
    ...call,
    // At this verbosity git also reports on its merge of the merge bases, in indented messages.
    env: { ...WITHOUT_INDEX.env, GIT_MERGE_VERBOSITY: "5", ...call.env },
    config: { "core.warnAmbiguousRefs": "false", "core.fsync": "committed", ...call.config },
    input: lines(questions.map(({ ours, theirs }) => `${ours} ${theirs}`)),
  });
  let at = 0;
  const next = (): string => must(fields[at++], "the rest of git merge-tree's answer");
  return questions.map((question) => {
    // What a merge driver prints comes before the status.
    let status = next();
    while (!/[01]$/.test(status) || !isOid(fields[at])) status = next();
    const tree = next();
    const staged = new Map<string, [Entry | null, Entry | null, Entry | null]>();
    for (let row = next(); row !== ""; row = next()) {
      const tab = row.indexOf("\t");
      const entries = staged.get(row.slice(tab + 1)) ?? [null, null, null];
      entries[Number(row[tab - 1]) - 1] = row.slice(0, tab - 2);
      staged.set(row.slice(tab + 1), entries);
    }
    const messages: { kind: string; paths: string[] }[] = [];
    const lineMerged: string[] = [];
    const mergedInBase: string[] = [];
    for (let amount = next(); /^\d+$/.test(amount); amount = next()) {
      const paths = Array.from({ length: Number(amount) }, next);
      const [kind, text] = [next(), next()];
      if (text.startsWith(" ")) mergedInBase.push(...kind === "Auto-merging" ? paths : []);
      else if (kind.startsWith("CONFLICT")) messages.push({ kind, paths });
      else if (kind === "Auto-merging") lineMerged.push(...paths.filter((path) => !staged.has(path)));
    }
    const merged = { ...question, tree, lineMerged, mergedInBase };
    if (status.endsWith("1")) return { ...merged, isClean: true, conflicts: [], stages: new Map() };

    const pathsOf = (some: typeof messages): Set<string> => new Set(some.flatMap(({ paths }) => paths));
    const movedAside = pathsOf(messages.filter(({ kind }) => MOVED_ASIDE.test(kind)));
    const notOfContent = pathsOf(messages.filter(({ kind }) => !OF_CONTENT.test(kind)));
    // Some conflicts, such as a folder that was split, leave no path unmerged. No choice of files settles those.
    const hasPathless = messages.some(({ paths }) => !paths.some((path) => staged.has(path)));
    const stages = [...hasPathless ? [] : staged].filter(([path]) => !movedAside.has(path))
      .map(([path, entries]): [string, Stages] => [path, { entries, isOfContent: !notOfContent.has(path) }]);
    const conflicts = [...staged.size > 0 ? staged.keys() : pathsOf(messages)];
    return { ...merged, isClean: false, conflicts, stages: new Map(stages) };
  });
}
