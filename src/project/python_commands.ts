// The commands that install a Python project and run pytest in it.
import type { Project, Tests } from "./project.ts";
import { uvMembers } from "./workspaces.ts";

/** `-B` writes no bytecode: Python would reuse it for a file of the same size that changed within a second. */
const PYTEST = "python -B -m pytest";
const REQUIRES_PYTEST = /["']pytest\b/;
/**
 * Poetry would install into an environment that is active, or into one outside the checkout, where a dropped
 * dependency stays.
 */
const POETRY =
  "env -u VIRTUAL_ENV -u CONDA_PREFIX POETRY_VIRTUALENVS_CREATE=true POETRY_VIRTUALENVS_IN_PROJECT=true poetry";

/** pytest under the Python on the PATH. */
export function pytest(project: Project): Tests {
  // Otherwise the tests would import an installed copy, such as an editable install of the main checkout.
  return { command: `${project.has("src") ? "PYTHONPATH=src " : ""}python3 -B -m pytest` };
}

/** The groups in `[dependency-groups]` that list pytest. */
function groupsWithPytest(project: Project): string[] {
  const groups = project.pythonTables(/^dependency-groups$/).split(/^\s*(?=["']?[\w.-]+["']?\s*=\s*\[)/m);
  return groups.flatMap((group) => {
    const [, name, list = ""] = /^["']?([\w.-]+)["']?\s*=([^]*)/.exec(group) ?? [];
    return name && REQUIRES_PYTEST.test(list) ? [name] : [];
  });
}

function hasPytestAsExtra(project: Project): boolean {
  return REQUIRES_PYTEST.test(
    project.pythonTables(/^(project\.optional-dependencies|tool\.poetry\.extras)$/),
  );
}

/** uv installs the group `dev` unasked, and no other group, extra or member of the workspace. */
function uvSelection(root: Project): string {
  const projects = [root, ...uvMembers(root)];
  const groups = new Set(projects.flatMap(groupsWithPytest));
  return [
    root.pythonTables(/^tool\.uv\.workspace$/) && " --all-packages",
    projects.some(hasPytestAsExtra) ? " --all-extras" : "",
    ...[...groups].filter((name) => name !== "dev").map((name) => ` --group ${name}`),
  ].join("");
}

/** uv takes a local package from its own cache, whatever its sources say, until its pyproject.toml is touched. */
export function uvSync(flags: string): (project: Project) => string {
  return (project) =>
    `git ls-files -z '*pyproject.toml' '*/setup.py' | xargs -0 touch -c && uv sync${flags}${
      uvSelection(project)
    }`;
}

export function uvTests(flags: string): (project: Project) => Tests {
  return (project) => {
    const isListed = [project, ...uvMembers(project)].some((one) =>
      REQUIRES_PYTEST.test(
        one.pythonTables(/^(project|project\.optional-dependencies|dependency-groups|tool\.uv)$/),
      )
    );
    return { command: `uv run${flags}${uvSelection(project)}${isListed ? "" : " --with pytest"} ${PYTEST}` };
  };
}

/** The names of the groups that `poetry install` leaves out unasked. */
function optionalGroups(project: Project): string[] {
  const tables = project.pythonTables(/^tool\.poetry\.group\.[\w-]+$/);
  return Array.from(tables.matchAll(/group\.([\w-]+)\][^[]*\boptional\s*=\s*true/g), ([, name = ""]) => name);
}

export function poetryInstall(project: Project): string {
  const groups = optionalGroups(project).filter((name) =>
    groupsWithPytest(project).includes(name) ||
    /^\s*pytest\b/m.test(project.pythonTables(new RegExp(`^tool\\.poetry\\.group\\.${name}\\.dependencies$`)))
  );
  const extras = hasPytestAsExtra(project) ? " --all-extras" : "";
  const selection = `${extras}${groups.map((name) => ` --with ${name}`).join("")}`;
  return `rm -rf .venv && ${POETRY} install --no-interaction${selection}`;
}

export function poetryTests(project: Project): Tests {
  if (project.matches("pyproject.toml", /\bpytest\b/)) return { command: `${POETRY} run ${PYTEST}` };
  return { missing: `${project.path("pyproject.toml")} does not list pytest.` };
}
