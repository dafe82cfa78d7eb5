// A small Go project of nested modules, with a go.work and without.
import { renumber, replace } from "./edits.ts";

const module = (name) => `module example.com/${name}\n\ngo 1.19\n`;
const testFile = (name, imports, body) =>
  `package ${name}\n\nimport (\n${
    [...imports, "testing"].map((one) => `\t"${one}"\n`).join("")
  })\n\n${body}\n`;

export function go(variant) {
  const hasWorkspace = variant % 2 === 1;
  const addModule = (statement) => (lane, { name }) => {
    lane.write({
      [`${name}/go.mod`]: module(name),
      [`${name}/a_test.go`]: testFile(name, [], `func TestA(t *testing.T) { ${statement} }`),
    });
    if (hasWorkspace) lane.sh(`go work use ./${name}`);
  };
  return {
    tools: ["go"],
    sourcePath: (name) => `units/${name}.go`,
    testPath: (name) => `units/${name}_test.go`,
    source: (name, value) => `package units\n\nconst ${name} = ${value}\n`,
    test: (name, unit, value) =>
      testFile(
        "units",
        [],
        `// unit ${unit}\nfunc Test_${name}(t *testing.T) { if ${unit} != ${value} { t.Fail() } }`,
      ),
    files: {
      ...hasWorkspace && { "go.work": "go 1.19\n\nuse (\n\t.\n\t./units\n)\n" },
      "go.mod": `${
        module("app")
      }\nrequire example.com/units v0.0.0\n\nreplace example.com/units => ./units\n`,
      "app.go": 'package app\n\nimport _ "example.com/units"\n',
      "shared.txt": "100",
      "tools/go.mod": module("tools"),
      "testdata/broken/go.mod": "not a module\n",
      "units/go.mod": module("units"),
      "units/core.go": "package units\n",
      "units/core_test.go": testFile(
        "units",
        ["os"],
        'func TestCore(t *testing.T) { if text, _ := os.ReadFile("../shared.txt"); string(text) != "100" { t.Fail() } }',
      ),
    },
    recipe:
      "for folder in . units x??; do [ ! -d $folder ] || (cd $folder && go test -count=1 ./...) || exit; done",
    edits: {
      "drop a dependency": (lane) => replace(lane, "go.mod", /\nrequire[^]*/, ""),
      "change a file that a test reads outside its module": (lane) => renumber(lane, "shared.txt"),
      "break the top module": (lane) => replace(lane, "app.go", /$/, "not go\n"),
      "add a module": addModule(""),
      "add a module whose test fails": addModule("t.Fail()"),
    },
  };
}
