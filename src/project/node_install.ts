// What npm, pnpm, yarn and bun take from a project's own files when they install it.
import { type InstallStep, stepsFrom } from "./install_steps.ts";
import { type Project, stringsIn, tableOf } from "./project.ts";
import { nodeMembers } from "./workspaces.ts";

const INSTALL_SCRIPTS = [
  "pnpm:devPreinstall",
  "preinstall",
  "install",
  "postinstall",
  "prepublish",
  "preprepare",
  "prepare",
  "postprepare",
  "dependencies",
];
const DEPENDENCY_TABLES = ["dependencies", "devDependencies", "optionalDependencies"];
const OTHER_SPEC_TABLES = ["overrides", "resolutions", "catalog", "catalogs"];

const RUNNER = /^((npx|bunx|pnpm|yarn)( exec| dlx| -y| --yes| --no-install)* )/;
/** Commands that only install git hooks, name the package manager, or decide whether to. */
const BUILDS_NOTHING = new RegExp(
  "^((husky|lefthook|simple-git-hooks|only-allow|is-ci|cd|echo|exit|true|:|git config)(@\\S+)?( [^<>|$`]*)?)?$",
);
const PATH_SPEC = /^(file:|link:|portal:|(?=\.{1,2}(?:\/|$)|\/))(.*)/;
const TARBALL = /\.(tgz|tar|tar\.gz)$/;

/** The simple commands of a script, each without `npx` or the like before it. */
function commandsOf(script: unknown): string[] {
  return String(script).replace(/\d?>\s*(\/dev\/null|&\d)/g, "").split(/&&?|\|\||[;()\n]/)
    .map((command) => command.trim().replace(RUNNER, ""));
}

function installScripts(project: Project): [name: string, commands: string[]][] {
  const scripts = project.entries("package.json", "scripts");
  return INSTALL_SCRIPTS.filter((name) => name in scripts).map((name) => [name, commandsOf(scripts[name])]);
}

/** The folders that husky writes when the workspace is installed, as paths in the repository. */
export function huskyFolders(root: Project): string[] {
  return [root, ...nodeMembers(root)].flatMap((project) =>
    installScripts(project).flatMap(([, commands]) => {
      let place = project;
      return commands.flatMap((command) => {
        const [program, ...words] = command.split(/\s+/);
        if (program === "cd") place = place.at(words[0] ?? ".");
        return program === "husky"
          ? [place.path(`${words.find((word) => word !== "install") ?? ".husky"}/_`)]
          : [];
      });
    })
  );
}

/** `linksFolders` is whether the tool installs a `file:` folder as a link, as npm does, and not as a copy. */
export function nodeInstallSteps(root: Project, linksFolders: boolean, runsScripts: boolean): InstallStep[] {
  const members = nodeMembers(root);
  const byName = new Map(members.map((member) => [member.json("package.json").name, member]));
  const injectsAll = root.pnpmSettings().injectWorkspacePackages === true ||
    root.matches(".npmrc", /^\s*inject-workspace-packages\s*=\s*true/m);
  const copied = new Set<string>();

  const steps = stepsFrom([root, ...members], (project) => {
    const manifest = project.json("package.json");
    const settings = [manifest, tableOf(manifest.pnpm), project.pnpmSettings()];
    const specs = stringsIn(
      settings.map((table) => [...DEPENDENCY_TABLES, ...OTHER_SPEC_TABLES].map((key) => table[key])),
    );
    const local = specs.flatMap((spec) => {
      const [, protocol, path] = PATH_SPEC.exec(spec) ?? [];
      if (path === undefined) return [];
      const isLink = protocol === "link:" || protocol === "portal:" || (linksFolders && !TARBALL.test(path));
      return [{ dependency: project.at(path), isLink }];
    });
    const injected = DEPENDENCY_TABLES.flatMap((key) => Object.keys(tableOf(manifest[key])))
      .filter((name) => injectsAll || tableOf(tableOf(manifest.dependenciesMeta)[name]).injected === true)
      .flatMap((name) => byName.get(name) ?? []);
    const copies = [...local.flatMap(({ dependency, isLink }) => isLink ? [] : [dependency]), ...injected];
    for (const { folder } of copies) copied.add(folder);
    const patches = [
      ...stringsIn(settings.map((table) => table.patchedDependencies)).map((path) => project.path(path)),
      // In yarn's `patch:`, a path that starts with `~/` is taken from the top of the workspace.
      ...specs.flatMap((spec) => /^patch:[^#]*#([^:]*)/.exec(spec)?.[1]?.split("&") ?? [])
        .map((path) => path.startsWith("~/") ? root.path(path.slice(2)) : project.path(path)),
    ];
    const file = project.path("package.json");
    return {
      linked: local.map(({ dependency }) => dependency),
      steps: [
        ...runsScripts ? scriptSteps(project) : [],
        ...copies.map(({ folder }) => ({
          reason: `${file} installs a copy of ${folder || "."}`,
          sources: [folder],
        })),
        ...patches.map((path) => ({ reason: `the install applies ${path}`, sources: [path] })),
      ],
    };
  });
  // `init` lists a copied folder in `setupInputs`. That must not pass for the inputs of a script added later.
  return [...steps, ...pnpmfileSteps(root)].map((step) =>
    step.runsCode && step.sources.some((path) => copied.has(path)) ? { ...step, sources: [""] } : step
  );
}

function scriptSteps(project: Project): InstallStep[] {
  const file = project.path("package.json");
  const steps = installScripts(project).flatMap(([name, commands]): InstallStep[] => {
    const reason = `${file} has ${name === "install" ? "an" : "a"} ${name} script`;
    const others = commands.filter((command) => !BUILDS_NOTHING.test(command));
    if (others.length === 0) return [];
    if (others.every((command) => command === "patch-package")) {
      return [{ reason, sources: [project.path("patches")] }];
    }
    return [{ reason, sources: [others.join().includes("../") ? "" : project.folder], runsCode: true }];
  });
  if (!project.has("binding.gyp")) return steps;
  const reason = `the install builds ${project.path("binding.gyp")}`;
  return [...steps, { reason, sources: [project.folder], runsCode: true }];
}

function pnpmfileSteps(root: Project): InstallStep[] {
  return ([".pnpmfile.cjs", ".pnpmfile.mjs"] as const).filter((file) => root.has(file)).map((file) => {
    const reason = `the install runs ${root.path(file)}`;
    return root.matches(file, /\b(require|import)\b/)
      ? { reason, sources: [root.folder], runsCode: true }
      : { reason, sources: [root.path(file)] };
  });
}
