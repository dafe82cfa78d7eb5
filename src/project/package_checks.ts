// One named check for each tested package of an npm, pnpm or yarn workspace, and one for all other packages.
import type { CheckSetting } from "../repo/check_config.ts";
import { foldersAbove } from "../system/files.ts";
import { onlyOnce, scriptsRunBy, scriptText, testScriptOf } from "./package_scripts.ts";
import type { Part } from "./parts.ts";
import { inFolder, lineFor, type Project } from "./project.ts";
import { namedIn, Workspace } from "./workspace_uses.ts";
import { mayHoldNodeMembers, nodeMembers } from "./workspaces.ts";

/** The commands of one package manager. Folders are given from the top of the workspace. */
interface Tool {
  /** Runs in a package's folder. */
  test: string;
  /** Tests every package but these, so also one that a lane adds or moves. */
  testOthers(folders: string[]): string;
  /** Builds a package after those that it depends on at that time. npm and yarn 1 have no such command. */
  build?(folder: string): string;
}

const NPM: Tool = {
  test: "npm test --if-present",
  testOthers: (folders) =>
    `npm exec --workspaces --call 'case "\${PWD#"$INIT_CWD"/}" in ${
      folders.join("|")
    }) ;; *) npm test --if-present ;; esac'`,
};

const TOOLS: Record<string, Tool> = {
  npm: NPM,
  "yarn classic": NPM,
  pnpm: {
    test: "pnpm run --if-present test",
    testOthers: (folders) =>
      `pnpm ${[".", ...folders].map((folder) => `--filter '!{${folder}}'`).join(" ")} run --if-present test`,
    build: (folder) => `pnpm --filter '{${folder}}...' run --if-present build`,
  },
  yarn: {
    test: "yarn test",
    testOthers: (folders) =>
      `yarn workspaces foreach --all ${
        [".", ...folders].map((folder) => `--exclude ${folder}`).join(" ")
      } run test`,
    build: (folder) => `yarn workspaces foreach --recursive --topological-dev --from ${folder} run build`,
  },
};

const OTHERS = "other packages";
/** A folder that shells and the tools' filters all take as it is. */
const PLAIN_FOLDER = /^[\w@][\w@./-]*$/;
/** The flags that change only how the members' scripts are scheduled and shown. */
const HARMLESS_FLAG = new RegExp(
  "^(run|-[Aptvi]+|--(if-present|parallel|sequential|all|topological(-dev)?|(no-)?bail|" +
    "stream|verbose|interlaced|silent|aggregate-output|(no-)?color))$",
);
/** The same, for those that take a value. */
const HARMLESS_OPTION = / (--workspace-concurrency|--reporter|--loglevel|--jobs|-j)[ =][\w-]+/g;
const IN_MEMBERS = [
  "npm --workspaces",
  "npm -ws",
  "npm --ws",
  "pnpm -r",
  "pnpm --recursive",
  "yarn workspaces",
  "yarn workspaces foreach",
];

/** Null where the workspace's one command must stay whole. */
export function packageChecks({ project: root, kind, tests }: Part): Exclude<CheckSetting, string> | null {
  const tool = TOOLS[kind.name];
  const members = nodeMembers(root);
  const tested = members.filter(testScriptOf);
  if (!tool || "missing" in tests || tests.warning || tested.length < 2) return null;
  const workspace = new Workspace(root);
  const folderOf = ({ folder }: Project): string => root.relative(folder);
  const isPlain = (member: Project): boolean =>
    PLAIN_FOLDER.test(folderOf(member)) && testScriptOf(member) === "test" &&
    !mayHoldNodeMembers(root, member.folder);
  if (!tested.every(isPlain) || (testScriptOf(root) && !onlyDelegates(root, "test"))) return null;
  // Each check starts clean. With the whole build in each, they would take longer than one check does.
  const canBuild = tool.build && (scriptText(root, "build") === "" || onlyDelegates(root, "build")) &&
    workspace.membersNamed(namedIn(root)).length === 0;
  if (tests.build && !canBuild) return null;

  const names = tested.map((member) => member.json("package.json").name);
  const isUsable = (name: unknown): name is string =>
    typeof name === "string" && /^(?!(\d+|run|paths)$)[\w@./-]+$/.test(name) &&
    names.indexOf(name) === names.lastIndexOf(name);
  const check = (run: string, without: Project[]): { run: string; paths: string[] } => (
    {
      run: inFolder(root.folder, root.folder === "" ? run : `{ ${run}; }`),
      paths: allBut(without.map(({ folder }) => folder)),
    }
  );
  const own = tested.map((member, at) => {
    const [folder, name] = [folderOf(member), names[at]];
    const needed = workspace.neededBy([member, root]);
    const steps = [tests.build && tool.build?.(folder), `cd ${folder}`, onlyOnce(tool.test, [member])];
    // A lane may remove or move the package.
    const run = `test ! -f ${folder}/package.json || (${steps.filter(Boolean).join(" && ")})`;
    const without = members.filter((other) => !needed.has(other.folder) && !other.contains(member.folder));
    return [isUsable(name) ? name : `./${folder}`, check(run, without)];
  });
  const steps = [tests.build, onlyOnce(tool.testOthers(tested.map(folderOf)), tested)];
  const others = check(steps.filter(Boolean).join(" && "), tested);
  return Object.fromEntries([...own, [OTHERS, others]]);
}

/** Whether the script does nothing but run the members' scripts of its name. */
function onlyDelegates(root: Project, script: string): boolean {
  const words = scriptText(root, script).replace(HARMLESS_OPTION, "").trim().split(/\s+/);
  const rest = words.filter((word) => word !== script && !HARMLESS_FLAG.test(word));
  return scriptsRunBy(root, script).size === 1 && words.includes(script) &&
    IN_MEMBERS.includes(rest.join(" "));
}

/** The lines of an ignore file that match every file outside `folders`. */
function allBut(folders: string[]): string[] {
  const above = [...new Set(folders.flatMap(foldersAbove))].sort();
  return [
    "/*",
    ...above.flatMap((folder) => [`!${lineFor(folder)}/`, `${lineFor(folder)}/*`]),
    ...folders.map((folder) => `!${lineFor(folder)}/`),
  ];
}
