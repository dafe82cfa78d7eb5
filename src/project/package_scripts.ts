// The scripts of package.json that build and test a project once, and then end.
import { inFolder, type Project, tableOf, type Tests } from "./project.ts";
import { nodeMembers } from "./workspaces.ts";

export interface ScriptRunner {
  tool: "npm" | "pnpm" | "yarn" | "bun";
  /** Runs a script in each member of the workspace that has it, so also in one that a lane adds. */
  inMembers: (script: string) => string;
  /** `inMembers` does not build a member's dependencies before the member. */
  ignoresOrder?: true;
}

const TEST_SCRIPTS = ["test", "test:ci", "test:run", "test:once"];
/** What `npm init` writes. It always fails. */
const PLACEHOLDER = /no test specified/;
/** Commands that wait for changes, whatever the environment says. To jest and npm, `-w` means something else. */
const ALWAYS_WATCHES = [
  /--watch(All|-all)?(=true)?(?! false)(\s|$)|--watch-path\b/m,
  /\b(mocha|ava|vitest|tsc|rollup|webpack|tap|babel)\s([^&|;\n]*\s)?-w(\s|$)/m,
  /\b(nodemon|onchange|chokidar|watchexec|tsc-watch)\s|\b(vitest|tsx) (watch|dev)\b|\bcypress open\b/,
  /\bng test\b(?!.*watch)/,
];
/** Commands that wait for changes unless CI is set. */
const WATCHES_OUTSIDE_CI = /\bvitest\b(?! run\b)|\b(react-scripts|react-app-rewired|craco) test\b/;
const CALLS_SCRIPTS =
  /\b(?:(?:npm|pnpm|yarn)(?: run| run-script)?|bun run|deno task|node --run)(?: -s| --silent)? ([\w:.-]+)|\b(?:run-[sp]|npm-run-all|concurrently) ([^&|;]*)/g;

/** The scripts that run when `name` does, by name: itself, its `pre` and `post`, and those that they call. */
export function scriptsRunBy(project: Project, name: string): Map<string, string> {
  const scripts = project.entries("package.json", "scripts");
  const found = new Map<string, string>();
  const visit = (called: string): void => {
    for (const one of called in scripts ? [`pre${called}`, called, `post${called}`] : []) {
      const text = scripts[one];
      if (typeof text !== "string" || text.trim() === "" || found.has(one)) continue;
      found.set(one, text);
      for (const [, single, several = ""] of text.matchAll(CALLS_SCRIPTS)) {
        const words = single ? [single] : several.replace(/["']|npm:/g, "").split(/\s+/);
        const isCalled = (script: string): boolean =>
          words.some((word) =>
            word.endsWith("*") ? script.startsWith(word.replace(/\*+$/, "")) : word === script
          );
        Object.keys(scripts).filter(isCalled).forEach(visit);
      }
    }
  };
  visit(name);
  return found;
}

export function watches(command: string): boolean {
  return ALWAYS_WATCHES.some((pattern) => pattern.test(command));
}

/** All that runs when the script `name` does. Empty if there is no such script. */
export function scriptText(project: Project, name: string): string {
  return [...scriptsRunBy(project, name).values()].join("\n");
}

function isUsable(project: Project, name: string): boolean {
  const text = scriptText(project, name);
  return text !== "" && !PLACEHOLDER.test(text) && !watches(text);
}

export function testScriptOf(project: Project): string | undefined {
  return TEST_SCRIPTS.find((name) => isUsable(project, name));
}

/** The first test script that runs once and ends. A workspace with none runs those of its members. */
export function packageScript(runner: ScriptRunner): (project: Project) => Tests {
  return (project) => {
    const members = nodeMembers(project);
    const script = testScriptOf(project);
    const tested = script ? [project] : members.filter(testScriptOf);
    const buildsItself = script !== undefined && scriptsRunBy(project, script).has("build");
    const build = buildsItself ? undefined : buildCommand(runner, project, members);
    if (tested.length === 0) {
      const watching = TEST_SCRIPTS.find((name) => watches(scriptText(project, name)));
      const file = project.path("package.json");
      if (watching) return { missing: `The "${watching}" script of ${file} waits for changes.` };
      return runner.tool === "bun"
        ? { build, command: "bun test" }
        : { missing: `${file} has no "test" script.` };
    }
    if (script) return { build, command: onlyOnce(run(runner, script), [project, ...members]) };
    const odd = members.find((member) =>
      testScriptOf(member) !== (scriptText(member, "test") ? "test" : undefined)
    );
    if (!odd) return { build, command: onlyOnce(runner.inMembers("test"), tested) };
    const commands = tested.map((member) =>
      inFolder(
        project.relative(member.folder),
        onlyOnce(run(runner, testScriptOf(member) ?? "test"), [member]),
      )
    );
    const warning = `The check names each package that it tests, as the "test" script of ${odd.folder} ` +
      "cannot be used. Add new packages to the check.";
    return { build, command: commands.join(" && "), warning };
  };
}

/** `command`, so that the tests of the projects that it reaches do not wait for changes. */
export function onlyOnce(command: string, reached: Project[]): string {
  const mayWatch = (one: Project): boolean =>
    WATCHES_OUTSIDE_CI.test(scriptText(one, testScriptOf(one) ?? "test"));
  return reached.some(mayWatch) ? `CI=true ${command}` : command;
}

function run({ tool }: ScriptRunner, script: string): string {
  // `bun test` is bun's own runner, and does not run the script.
  return script === "test" && tool !== "bun" ? `${tool} test` : `${tool} run ${script}`;
}

function buildCommand(runner: ScriptRunner, project: Project, members: Project[]): string | undefined {
  if (isUsable(project, "build")) return run(runner, "build");
  const built = members.filter((member) => scriptText(member, "build") !== "");
  if (built.length === 0 || !built.every((member) => isUsable(member, "build"))) return undefined;
  const first = runner.ignoresOrder ? neededByOthers(built) : [];
  const commands = first.map((member) => inFolder(project.relative(member.folder), run(runner, "build")));
  return [...commands, runner.inMembers("build")].join(" && ");
}

/** The members that another depends on, each after its own dependencies. */
function neededByOthers(members: Project[]): Project[] {
  const byName = new Map(members.map((member) => [member.json("package.json").name, member]));
  const [seen, ordered] = [new Set<Project>(), new Set<Project>()];
  const visit = (member: Project): void => {
    if (seen.has(member)) return;
    seen.add(member);
    const { dependencies, devDependencies } = member.json("package.json");
    const names = Object.keys({ ...tableOf(dependencies), ...tableOf(devDependencies) });
    for (const dependency of names.flatMap((name) => byName.get(name) ?? [])) {
      visit(dependency);
      ordered.add(dependency);
    }
  };
  members.forEach(visit);
  return [...ordered];
}
