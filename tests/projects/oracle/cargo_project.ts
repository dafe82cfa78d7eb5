// A small cargo workspace, with a build script, a crate from a path outside it, and one from another repository.
import { renumber, replace } from "./edits.ts";

const crate = (name) => `[package]\nname = "${name}"\nversion = "0.1.0"\nedition = "2021"\n`;

/** As many real ones do, it reads more files than it tells cargo of. */
const buildScript = (body) =>
  `use std::{env, fs};
fn main() {
    println!("cargo:rerun-if-changed=build.rs");
    let out = env::var("OUT_DIR").unwrap();
${body}}
`;

const LIST_MODULES = `    let mut text = String::new();
    for (folder, prefix) in [("src/units", ""), ("src/checks", "test_")] {
        for entry in fs::read_dir(folder).into_iter().flatten() {
            let path = entry.unwrap().path().canonicalize().unwrap();
            let name = path.file_stem().unwrap().to_str().unwrap();
            text += &format!("#[path = {path:?}] pub mod {prefix}{name};\\n");
        }
    }
    fs::write(out + "/modules.rs", text).unwrap();
`;

const CORE_TEST = `#[test]
fn core() {
    assert_eq!(helper::VALUE, 100);
    assert_eq!(outside::one(), 1);
    let tests = std::env::current_exe().unwrap();
    let tool = tests.ancestors().find(|folder| folder.ends_with("debug")).unwrap().join("tool");
    assert!(std::process::Command::new(tool).status().unwrap().success());
}
`;

const LOCK = "cargo update --workspace --quiet";

export const cargo = () => ({
  tools: ["cargo"],
  sourcePath: (name) => `src/units/${name}.rs`,
  testPath: (name) => `src/checks/${name}.rs`,
  source: (_name, value) => `pub const VALUE: i32 = ${value};\n`,
  test: (_name, unit, value) =>
    `// unit ${unit}\n#[test]\nfn value() { assert_eq!(crate::${unit}::VALUE, ${value}); }\n`,
  prepare: (folder) => {
    const outside = folder.sandbox.repo("outside", {
      "Cargo.toml": crate("outside"),
      "src/lib.rs": "pub fn one() -> i32 { 1 }\n",
    });
    replace(folder, "Cargo.toml", /$/, `outside = { git = "file://${outside.path}" }\n`);
  },
  files: {
    ".gitignore": "/target\n",
    "Cargo.toml":
      `${crate("units")}\n[lib]\ndoctest = false\n\n[workspace]\nexclude = ["helper"]\n\n[dependencies]\n` +
      'helper = { path = "helper" }\n',
    "build.rs": buildScript(LIST_MODULES),
    "src/lib.rs": 'include!(concat!(env!("OUT_DIR"), "/modules.rs"));\n',
    "src/bin/tool.rs": "fn main() {}\n",
    "tests/core.rs": CORE_TEST,
    "helper/Cargo.toml": crate("helper"),
    "helper/build.rs": buildScript('    fs::copy("value.txt", out + "/value.rs").unwrap();\n'),
    "helper/value.txt": "100\n",
    "helper/src/lib.rs": 'pub const VALUE: i32 = include!(concat!(env!("OUT_DIR"), "/value.rs"));\n',
  },
  lock: LOCK,
  recipe: "cargo test --locked",
  edits: {
    "rename what build.rs writes": (lane) => replace(lane, "build.rs", "/modules.rs", "/other.rs"),
    "change what a path dependency's build.rs reads": (lane) => renumber(lane, "helper/value.txt"),
    "change a path dependency and its test": (lane) =>
      ["helper/value.txt", "tests/core.rs"].map((path) => renumber(lane, path)),
    "drop a dependency": (lane) => replace(lane, "Cargo.toml", /^outside = .*\n/m, "") && lane.sh(LOCK),
    "delete the program that a test runs": (lane) => lane.write({ "src/bin/tool.rs": null }),
  },
});
