// The commands that build and test a project, for the kinds where they depend on its files.
import { scriptText, watches } from "./package_scripts.ts";
import type { Project, Tests } from "./project.ts";

/** The project's `test` task if it has one, else `builtIn`. */
export function denoTests(builtIn: string): (project: Project) => Tests {
  return (project) => {
    const tasks = project.entries(project.has("deno.json") ? "deno.json" : "deno.jsonc", "tasks");
    const isUsable = (name: string): boolean => {
      const text = name in tasks ? JSON.stringify(tasks[name]) : scriptText(project, name);
      return text !== "" && !/--watch|no test specified/.test(text) && !watches(text);
    };
    return {
      build: isUsable("build") ? "deno task build" : undefined,
      command: isUsable("test") ? "deno task test" : builtIn,
    };
  };
}

/** `make test` or `make check`, if the file that make reads has that target. */
export function makeTests(project: Project): Tests {
  const file = (["GNUmakefile", "makefile"] as const).find((name) => project.has(name)) ?? "Makefile";
  const first = (...targets: string[]): string | undefined =>
    targets.filter((name) =>
      project.matches(file, new RegExp(`^([\\w./-]+ +)*${name}( +[\\w./-]+)* *::?(?![:=])`, "m"))
    ).map((name) => `make ${name}`)[0];
  const command = first("test", "check");
  if (!command) return { missing: `${project.path(file)} has no target "test" or "check".` };
  return { build: first("build", "all"), command };
}

/** Options that a project's tests are behind, such as `FOO_BUILD_TESTS`. */
const TESTS_OPTION = /^((\w+_)?(BUILD|ENABLE|WITH)_|(?!NO_|SKIP_|DISABLE_)[A-Z\d]+_)(UNIT_?)?TEST(S|ING)?$/;

export function cmakeFolder(project: Project): string {
  return project.has("build") ? "cmake-build" : "build";
}

const ENABLES_TESTS = /\benable_testing\s*\(|\binclude\s*\(\s*CTest\s*\)/i;
/** An option whose default is none, or one of CMake's words for false. */
const OPTION_THAT_IS_OFF = /\boption\s*\(\s*(\w+)\s+"[^"]*"\s*("?(OFF|FALSE|NO?|0)"?\s*)?\)/gi;

export function cmakeTests(project: Project): Tests {
  const text = project.text("CMakeLists.txt").replace(/^\s*#.*/gm, "");
  const below = ENABLES_TESTS.test(text)
    ? ""
    : ["test", "tests"].find((name) =>
      project.at(name).matches("CMakeLists.txt", /\b(add_test|\w+_discover_tests)\b/i)
    );
  if (below === undefined) return { missing: `${project.path("CMakeLists.txt")} has no tests for ctest.` };
  const options = [...text.matchAll(OPTION_THAT_IS_OFF)]
    .flatMap(([, name = ""]) => TESTS_OPTION.test(name) ? [` -D${name}=ON`] : []);
  // ctest finds tests only from a folder that has enabled them. The top may do so in a file that it includes.
  const descend = below && `{ test -f CTestTestfile.cmake || cd ${below}; } && `;
  const folder = cmakeFolder(project);
  return {
    // With no number, --parallel lets make start every job at once.
    command: `cmake -S . -B ${folder}${options.join("")} && ` +
      `cmake --build ${folder} --parallel $(getconf _NPROCESSORS_ONLN) && ` +
      `(cd ${folder} && ${descend}ctest --output-on-failure --no-tests=error)`,
  };
}

const GO_MODULES =
  "git -c core.quotePath=false ls-files go.mod '*/go.mod' ':!*testdata/*' ':!*fixtures/*' ':!:_*' ':!*/_*'";

/** `./...` stops at a nested go.mod. The modules are looked for at each run, as a lane may add one. */
export function goTests(top: Project): Tests {
  const inModule = [
    'cd "$(dirname "./$module")"',
    // go refuses to work in a module that go.work does not list.
    ...top.foldersWith("go.work").length > 0
      ? ['used=$(go list -m -f {{.Dir}}) && { echo "$used" | grep -qxF "$PWD" || export GOWORK=off; }']
      : [],
    // A module that only pins tools has no package, and `go test` would fail.
    "packages=$(go list ./...)",
    // Go's cache of results does not see a file that a test reads outside its module, or through another program.
    '{ test -z "$packages" || go test -count=1 ./...; }',
  ];
  return {
    command: `${top.has("go.mod") ? "test -f go.mod && " : ""}modules=$(${GO_MODULES}) && ` +
      `echo "$modules" | while read -r module; do (${inModule.join(" && ")}) || exit; done`,
  };
}

/** Where cargo keeps what it has compiled. The programs that it puts beside these folders are not kept. */
export function cargoCaches(project: Project): string[] {
  // cargo does not notice an edit to a vendored crate that it has compiled before.
  if (project.foldersWith(".cargo-checksum.json").length > 0) return [];
  return ["CACHEDIR.TAG", "debug/.fingerprint", "debug/build", "debug/deps"].map((name) => `/target/${name}`);
}

/** Cleans each package that comes from a path, since cargo passes on an old output of its build.rs. */
export function cargoTests(flags: string): (project: Project) => Tests {
  const ownPackages =
    `cargo tree --workspace${flags} --prefix none | sed -n 's|^\\([^ ]*\\) .*(/.*|-p \\1|p'`;
  return () => ({ command: `cargo clean -q $(${ownPackages} | sort -u) && cargo test --workspace${flags}` });
}
