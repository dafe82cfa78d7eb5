// Small Python projects under uv and Poetry. They need no index: their dependencies are wheels in the project.
import { renumber, replace } from "./edits.ts";

/** Writes two wheels. Their `pytest` stands in for the real one: it runs each file in tests/. */
const MAKE_WHEELS = `import os, zipfile
os.makedirs("wheels")
for name, code in ("pytest", "import glob, runpy\\nfor file in glob.glob('tests/*.py'): runpy.run_path(file)"), ("dep", ""):
    with zipfile.ZipFile(f"wheels/{name}-1-py3-none-any.whl", "w") as wheel:
        files = {
            f"{name}.py": code,
            f"{name}-1.dist-info/METADATA": f"Metadata-Version: 2.1\\nName: {name}\\nVersion: 1\\n",
            f"{name}-1.dist-info/WHEEL": "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n",
        }
        files[f"{name}-1.dist-info/RECORD"] = "".join(f"{path},,\\n" for path in files)
        for path, text in files.items(): wheel.writestr(path, text)
`;

const python = (lock, dependencyLine) => ({
  sourcePath: (name) => `src/app/${name}.py`,
  testPath: (name) => `tests/test_${name}.py`,
  source: (_name, value) => `value = ${value}\n`,
  test: (_name, unit, value) => `# unit ${unit}\nfrom app.${unit} import value\nassert value == ${value}\n`,
  prepare: (folder) => folder.sh(`python3 - <<'END'\n${MAKE_WHEELS}END`),
  lock,
  edits: {
    "drop a dependency": (lane) => replace(lane, "pyproject.toml", dependencyLine, "") && lane.sh(lock),
    "delete the readme that the manifest names": (lane) => lane.write({ "README.md": null }),
    "edit the readme": (lane) => replace(lane, "README.md", /$/, "More.\n"),
  },
});

const FILES = { ".gitignore": ".venv\n__pycache__\n", "README.md": "App\n", "src/app/__init__.py": "" };
const project = (name) => `[project]\nname = "${name}"\nversion = "1"\nrequires-python = ">=3.8"\n`;
const UV_BUILD = '[build-system]\nrequires = ["uv_build"]\nbuild-backend = "uv_build"\n';

export function uv(variant) {
  const group = variant % 2 === 0 ? "dev" : "test";
  const common = python("uv lock", '  "dep",\n');
  return {
    ...common,
    tools: ["uv", "python3"],
    files: {
      ...FILES,
      "pyproject.toml":
        `${project("app")}readme = "README.md"\ndependencies = [\n  "dep",\n  "helper",\n]\n\n` +
        `[dependency-groups]\n${group} = ["pytest"]\n\n${UV_BUILD}\n` +
        `[tool.uv]\nno-index = true\nfind-links = ["wheels"]\n\n` +
        `[tool.uv.sources]\nhelper = { path = "helper"${variant % 3 === 2 ? ", editable = true" : ""} }\n`,
      "tests/test_core.py": "import dep, helper\nassert helper.value == 100\n",
      "helper/pyproject.toml": project("helper") + UV_BUILD,
      "helper/src/helper/__init__.py": "value = 100\n",
    },
    recipe: `uv run --no-cache --locked --group ${group} python -m pytest`,
    edits: {
      ...common.edits,
      "change the path dependency": (lane) => renumber(lane, "helper/src/helper/__init__.py"),
      "change the path dependency and its test": (lane) =>
        ["helper/src/helper/__init__.py", "tests/test_core.py"].map((path) => renumber(lane, path)),
      "install the path dependency as a copy": (lane) =>
        replace(lane, "pyproject.toml", ", editable = true", "") && lane.sh("uv lock"),
      "delete the package's __init__.py": (lane) => lane.write({ "src/app/__init__.py": null }),
    },
  };
}

export const poetry = () => ({
  ...python("poetry lock", /^dep = .*\n/m),
  tools: ["poetry", "python3"],
  files: {
    ...FILES,
    "pyproject.toml": `[tool.poetry]\nname = "app"\nversion = "1"\nreadme = "README.md"\n\n` +
      `[tool.poetry.dependencies]\npython = ">=3.8"\ndep = { path = "wheels/dep-1-py3-none-any.whl" }\n\n` +
      `[tool.poetry.group.test.dependencies]\npytest = { path = "wheels/pytest-1-py3-none-any.whl" }\n`,
    "tests/test_core.py": "import dep\n",
  },
  recipe: "export POETRY_VIRTUALENVS_PATH=$PWD/env; poetry install && poetry run python -m pytest",
});
