// Whether `setup` reads files that `setupInputs` does not list. A lane can add an install script at any time.
import { matchPatterns } from "../git/ignore.ts";
import type { Repository } from "../git/repository.ts";
import type { Config } from "../repo/config.ts";
import type { InstallStep } from "./install_steps.ts";
import { kindsOf } from "./kinds.ts";
import { nodeInstallSteps } from "./node_install.ts";
import { isSample, Project } from "./project.ts";
import { pythonInstallSteps } from "./python_install.ts";

const NODE_INSTALL = /^(npm (ci|install|i)|(pnpm|yarn|bun|deno) (install|i)|yarn(?= -|$))( |$)/;
const PYTHON_INSTALL = /^(uv (sync|pip)|poetry (install|sync)|(\S*python3? -m |\S*\/)?pip3? install)( |$)/;
const INSTALLS_NOTHING = /^((cd|rm|git|touch|xargs -0 touch|corepack|uv venv|\S*python3? -m venv)( |$)|$)/;
const VARIABLES = /^(env |-u \w+ |\w+=\S* )+/;

/**
 * Why `setup` must run for `commit` even though the files in `setupInputs` are the same, as a phrase such as
 * "lib/package.json has a prepare script". Null if the manifests show no reason. It takes three git calls at most.
 */
export async function unlistedSetupInput(
  repo: Repository,
  commit: string,
  { setup, setupInputs }: Config,
): Promise<string | null> {
  if (setup === undefined || setupInputs === undefined) return null;
  const top = await Project.read(repo, commit);
  return (await unlistedSteps(repo, top, installSteps(top, setup), setupInputs))[0]?.reason ?? null;
}

/** Whether `setup` may run a script of the project's or the user's, besides its installers. */
export async function runsOwnCode(repo: Repository, commit: string, setup: string): Promise<boolean> {
  return commandsOf(setup).some(isUnknown) ||
    installSteps(await Project.read(repo, commit), setup).some(({ runsCode }) => runsCode);
}

function commandsOf(setup: string): string[] {
  return setup.split(/[&|;()\n]/).map((command) => command.trim().replace(VARIABLES, ""));
}

/** A command such as `make deps` may install any folder with any tool. */
function isUnknown(command: string): boolean {
  return ![NODE_INSTALL, PYTHON_INSTALL, INSTALLS_NOTHING].some((known) => known.test(command));
}

/** What the command `setup` takes from the project's own files, as far as the manifests tell. */
export function installSteps(top: Project, setup: string): InstallStep[] {
  const commands = commandsOf(setup);
  const isOpaque = commands.some(isUnknown);
  const words = Array.from(
    setup.matchAll(/'([^']*)'|"([^"]*)"|[^\s&|;()='"]+/g),
    ([word, single, double]) => single ?? double ?? word,
  );
  const named = new Set(["", ...words.map((word) => top.path(word))]);
  const installedBy = (install: RegExp, ...manifests: string[]): Project[] =>
    isOpaque || commands.some((command) => install.test(command))
      ? top.foldersWith(...manifests).filter(({ folder }) =>
        named.has(folder) || (isOpaque && !isSample(folder))
      )
      : [];
  const linksFolders = (root: Project): boolean =>
    !/\b(pnpm|yarn|bun|deno|install-links)\b/.test(setup) && kindsOf(root).some(({ name }) =>
      name === "npm"
    ) &&
    !root.matches(".npmrc", /^\s*install-links\s*=\s*true/m);
  // npm before version 11 runs a member's `prepare` even with --ignore-scripts.
  const runsScripts = isOpaque ||
    commands.some((command) =>
      NODE_INSTALL.test(command) && !/^(pnpm|yarn) .*--ignore-scripts( |$)/.test(command)
    );
  const isEditable = !/no.editable|pip3? install (?!.*-e\b)(.* )?["']?\./i.test(setup);
  return [
    ...installedBy(NODE_INSTALL, "package.json", "pnpm-workspace.yaml", "deno.json", "deno.jsonc")
      .flatMap((root) => nodeInstallSteps(root, linksFolders(root), runsScripts)),
    ...installedBy(PYTHON_INSTALL, "pyproject.toml", "setup.py", "requirements.txt", "requirements-dev.txt")
      .flatMap((root) => pythonInstallSteps(root, isEditable)),
  ];
}

/** Those of `steps` that read a file which the patterns do not match. */
export async function unlistedSteps(
  repo: Repository,
  top: Project,
  steps: InstallStep[],
  patterns: string[],
): Promise<InstallStep[]> {
  const sources = [...new Set(steps.flatMap((step) => step.sources))].filter((path) => !isOutside(path));
  // A source that is not committed may come by `copy`, and so counts as a file.
  const filesOf = new Map(sources.map((path) => {
    const files = top.at(path).files();
    return [path, files.length > 0 ? files : [path]];
  }));
  const listed = await matchPatterns(repo, patterns, [...new Set([...filesOf.values()].flat())]);
  const isListed = (path: string): boolean => filesOf.get(path)?.every((file) => listed.has(file)) ?? false;
  return steps.filter((step) => !step.sources.every(isListed));
}

/** Whether a path leads out of the repository. */
export function isOutside(path: string): boolean {
  return /^(\/|\.\.(\/|$))/.test(path);
}
