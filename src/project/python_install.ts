// What uv, Poetry and pip take from a project's own files when they install it.
import { globPattern, isGlob } from "../system/glob.ts";
import { type InstallStep, stepsFrom } from "./install_steps.ts";
import { isSample, type Project } from "./project.ts";
import { tomlStrings, uvMembers } from "./workspaces.ts";

/** Backends whose editable install only points at the sources. */
const PURE_BACKEND = /^(hatchling|setuptools|flit_core|poetry|uv_build|pdm)\b/;
/** Settings with which those backends compile, generate or copy files. */
const BUILDS = /ext-modules|\.hooks\b|force-include|tool\.poetry\.build\b|^\s*build\s*=|cmdclass|\battr\s*=/m;
const DEPENDENCY_TABLES = /^tool\.(uv\.sources|poetry\.(.*\.)?(dev-)?dependencies)\b/;
const IS_EDITABLE = /\b(editable|develop)\s*=\s*true/;

/** `isEditable` is false where the command asks for copies of the workspace's own packages. */
export function pythonInstallSteps(root: Project, isEditable: boolean): InstallStep[] {
  const editable = isEditable && !/\beditable\s*=\s*false/.test(root.pythonTables(DEPENDENCY_TABLES));
  return stepsFrom([root, ...uvMembers(root)], (project) => {
    const local = localDependencies(project);
    const linked = local.filter(({ isLink }) => isLink).map(({ path }) => project.at(path));
    const isPackage = project.folder !== root.folder || linked.some(({ folder }) => folder === root.folder) ||
      /^\[(build-system|tool\.poetry)|^\s*package\s*=\s*true/m.test(project.text("pyproject.toml")) ||
      project.has("poetry.lock") || project.has("setup.py");
    const isBuilt = isPackage && !project.matches("pyproject.toml", /^\s*package(-mode)?\s*=\s*false/m);
    const copies = local.filter(({ isLink }) => !isLink).map(({ path }) => project.at(path));
    return {
      linked,
      steps: [...isBuilt ? [buildStep(project, editable)] : [], ...copies.map(copyStep)],
    };
  });
}

function copyStep(dependency: Project): InstallStep {
  const reason = `the install copies packages from ${dependency.folder || "."}`;
  // `init` lists a copied folder in `setupInputs`. That must not pass for the inputs of a build added later.
  return runsCode(dependency)
    ? { reason, sources: [""], runsCode: true }
    : { reason, sources: [dependency.folder] };
}

function runsCode(project: Project): boolean {
  const backend = tomlStrings(project.pythonTables(/^build-system$/), "build-backend")[0] ?? "setuptools";
  return !PURE_BACKEND.test(backend) || project.has("setup.py") || project.has("pdm_build.py") ||
    BUILDS.test(
      project.pythonTables(/^tool\.(hatch|setuptools|poetry|pdm)\b(?!.*(envs|dependencies|scripts))/),
    );
}

function buildStep(project: Project, isEditable: boolean): InstallStep {
  const reason = `the install builds the Python package in ${project.folder || "."}`;
  if (!isEditable || runsCode(project)) return { reason, sources: [project.folder], runsCode: true };
  // Even an editable install fails without the files that the manifest names, or without its package.
  const named = tomlStrings(
    project.pythonTables(
      /^(project(\.(readme|license))?|tool\.(poetry|(hatch|pdm)\.version|setuptools\.dynamic))$/,
    ),
    "readme|license|license-files|file|path",
  );
  const matching = (glob: string): string[] => {
    const pattern = globPattern(project.path(glob), "path");
    return project.files().filter((path) => pattern.test(path));
  };
  const modules = [project, project.at("src")].flatMap((parent) =>
    parent.named(/^\w+$/).filter((name) => !isSample(name) && parent.has(`${name}/__init__.py`))
      .map((name) => parent.path(`${name}/__init__.py`))
  );
  const present = named.flatMap((name) =>
    isGlob(name) ? matching(name) : project.has(name) ? [project.path(name)] : []
  );
  return { reason, sources: [...present, ...modules] };
}

/** The folders and files that packages come from, relative to the project. */
function localDependencies(project: Project): { path: string; isLink: boolean }[] {
  // A dependency is an inline table, or a table of its own.
  const tables = project.pythonTables(DEPENDENCY_TABLES).split(/[{}]|^\[/m);
  const settings = `${project.pythonTables(/^tool\.uv(\.index)?$/)}\n${project.text("uv.toml")}`;
  const indexes = tomlStrings(settings, "find-links|url").filter((url) => !url.includes("://"));
  const references = project.pythonTables(/^(project|dependency-groups)\b/)
    .matchAll(/@\s*(?:file:\/*\$\{PROJECT_ROOT\}\/|\{root:uri\}\/|file:(?:\/\/)?|(?=\.))([^\s"';]+)/g);
  const requirements = `${project.text("requirements.txt")}\n${project.text("requirements-dev.txt")}`
    .matchAll(/^(-e\s+|--editable[\s=]+)?(\.[^\s[;]*)/gm);
  return [
    ...tables.flatMap((table) =>
      tomlStrings(table, "path|file").map((path) => ({ path, isLink: IS_EDITABLE.test(table) }))
    ),
    ...[...indexes, ...Array.from(references, ([, path = ""]) => path)].map((path) => ({
      path,
      isLink: false,
    })),
    ...Array.from(requirements, ([, flag, path = ""]) => ({ path, isLink: flag !== undefined })),
  ];
}
