// Finding the command that runs a project's tests, for the kinds where that depends on a manifest.
import type { Project } from "./project.ts";

/** The command, or a sentence that says why there is none. */
export type Tests = { command: string } | { missing: string };

type FindTests = (project: Project) => Tests;

/** What `npm init` writes. It always fails. */
const PLACEHOLDER = /no test specified/;
/** Runners that wait for changes, whatever the environment says. */
const ALWAYS_WATCHES = /--watch(All)?(=true)?(\s|$)|\bvitest (watch|dev)\b|\bng test\b(?!.*watch)/;
/** Runners that wait for changes unless CI is set. */
const WATCHES_OUTSIDE_CI = /\bvitest\b(?! run\b)|\b(react-scripts|react-app-rewired|craco) test\b/;
const TEST_SCRIPTS = ["test", "test:ci", "test:run", "test:once"];
/** pytest in the table of extras, which uv installs only on request. */
const PYTEST_AS_EXTRA = /^\[project\.optional-dependencies\](?:(?!^\[)[^])*?["']pytest\b/m;

/** The first test script of package.json that runs once and ends. */
export function packageScript(tool: "npm" | "pnpm" | "yarn" | "bun"): FindTests {
  return (project) => {
    const scripts = project.entries("package.json", "scripts");
    const found = TEST_SCRIPTS.map((name) => ({ name, text: String(scripts[name] ?? "").trim() }))
      .filter(({ text }) => text !== "" && !PLACEHOLDER.test(text));
    const script = found.find(({ text }) => !ALWAYS_WATCHES.test(text));
    if (script) {
      // `bun test` is bun's own runner, and does not run the script.
      const run = script.name === "test" && tool !== "bun" ? `${tool} test` : `${tool} run ${script.name}`;
      return { command: WATCHES_OUTSIDE_CI.test(script.text) ? `CI=true ${run}` : run };
    }
    if (found[0]) return { missing: `The "${found[0].name}" script of package.json waits for changes.` };
    return tool === "bun" ? { command: "bun test" } : { missing: 'package.json has no "test" script.' };
  };
}

/** The project's `test` task if it has one, else `builtIn`. */
export function denoTests(builtIn: string): FindTests {
  return (project) => {
    const task = project.entries(project.has("deno.json") ? "deno.json" : "deno.jsonc", "tasks").test ??
      project.entries("package.json", "scripts").test;
    const isUsable = task !== undefined && !/--watch|no test specified/.test(JSON.stringify(task));
    return { command: isUsable ? "deno task test" : builtIn };
  };
}

/**
 * pytest, under `uvRun` or else under the Python on the PATH. `-B` writes no bytecode: Python would reuse it
 * for a file of the same size that changed within the same second.
 */
export function pytest(uvRun?: string): FindTests {
  return (project) => {
    if (uvRun === undefined) {
      // Otherwise the tests would import an installed copy, such as an editable install of the main checkout.
      return { command: `${project.has("src") ? "PYTHONPATH=src " : ""}python3 -B -m pytest` };
    }
    const flag = project.matches("pyproject.toml", PYTEST_AS_EXTRA)
      ? "--all-extras "
      : project.matches("pyproject.toml", /["']pytest\b/)
      ? ""
      : "--with pytest ";
    return { command: `${uvRun} ${flag}python -B -m pytest` };
  };
}

/** `make test` or `make check`, if the file that make reads has that target. */
export function makeTests(project: Project): Tests {
  const file = (["GNUmakefile", "makefile"] as const).find((name) => project.has(name)) ?? "Makefile";
  const target = ["test", "check"].find((name) =>
    project.matches(file, new RegExp(`^([\\w./-]+ +)*${name}( +[\\w./-]+)* *::?(?![:=])`, "m"))
  );
  return target ? { command: `make ${target}` } : { missing: `${file} has no target "test" or "check".` };
}
