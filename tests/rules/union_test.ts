// The `union` rule on the styles of changelog and manifest that projects use.
import { assertEquals, assertMatch } from "@std/assert";
import { judgeByRule } from "../../src/rules/breach.ts";
import { mergeByRule } from "../../src/rules/text_rules.ts";
import { attempt } from "../../src/rules/three_way.ts";

/** How users save a file. */
const SAVED = [
  (text) => text,
  (text) => text.replaceAll("\n", "\r\n"),
  (text) => text && `\ufeff${text}`,
  (text) => text.replace(/\n$/, ""),
];

/** `wanted` is the merged text, or the reason for a conflict. */
function assertUnion(path, [base, target, lane, wanted]) {
  for (const saved of SAVED) {
    const merged = attempt(() => mergeByRule("union", path, [base, target, lane].map(saved)));
    if (wanted instanceof RegExp) assertMatch(merged.message ?? `merged to ${merged}`, wanted);
    else assertEquals(merged.message ?? merged, saved(wanted));
  }
}

const STYLES = {
  "CHANGELOG.md": {
    top: "# Changelog\n\n",
    heading: (name) => `## ${name}\n\n`,
    entry: (name) => `- ${name}\n`,
  },
  "History.md": {
    top: "",
    heading: (name) => `${name}\n==========\n\n`,
    entry: (name) => `  * deps: ${name}\n    - Fix a leak\n`,
  },
  "docs/changes.rst": {
    top: ".. currentmodule:: app\n\n",
    heading: (name) => `${name}\n-------------\n\n`,
    entry: (name) => `-   Support ${name} in\n    each shell.\n`,
  },
  "NEWS.adoc": { top: "= News\n\n", heading: (name) => `== ${name}\n\n`, entry: (name) => `* ${name}\n` },
  "CHANGES": { top: "", heading: (name) => `${name}\n\n`, entry: (name) => `* ${name}\n` },
};

for (const [path, { top, heading, entry }] of Object.entries(STYLES)) {
  const log = (sections) =>
    top + Object.entries({ ...sections, "1.0.0": ["first"] })
      .map(([name, entries]) => heading(name) + entries.map(entry).join("") + (entries.length ? "\n" : ""))
      .join("").slice(0, -1);

  Deno.test(`${path}: a new entry stays unreleased, whichever side cuts the release`, () => {
    const base = log({ Unreleased: ["a", "b"] });
    const wanted = log({ Unreleased: ["new"], "1.1.0": ["a", "b"] });
    for (const released of [log({ Unreleased: [], "1.1.0": ["a", "b"] }), log({ "1.1.0": ["a", "b"] })]) {
      for (const entries of [["new", "a", "b"], ["a", "new", "b"], ["a", "b", "new"]]) {
        assertUnion(path, [base, released, log({ Unreleased: entries }), wanted]);
        assertUnion(path, [base, log({ Unreleased: entries }), released, wanted]);
      }
    }
  });

  Deno.test(`${path}: new headings are there once, the newest first, with each entry whole`, () => {
    const [base, t, l] = [log({}), log({ Unreleased: ["t"] }), log({ Unreleased: ["l"] })];
    assertUnion(path, [base, t, l, log({ Unreleased: ["t", "l"] })]);
    assertUnion(path, [log({ Unreleased: [] }), t, l, log({ Unreleased: ["t", "l"] })]);
    assertUnion(path, [base, log({ "1.9.0": ["t"] }), l, log({ Unreleased: ["l"], "1.9.0": ["t"] })]);
    const later = { "1.10.0": ["l"] };
    assertUnion(path, [base, log({ "1.9.0": ["t"] }), log(later), log({ ...later, "1.9.0": ["t"] })]);
  });

  Deno.test(`${path}: a rewording follows its entry into a release, and a renamed heading is a conflict`, () => {
    const [old, mended] = ["the quick pasrer", "the quick parser"];
    const released = (name) => log({ Unreleased: [], "1.1.0": [name, "b"] });
    assertUnion(path, [
      log({ Unreleased: [old, "b"] }),
      released(old),
      log({ Unreleased: [mended, "b"] }),
      released(mended),
    ]);
    const dated = log({ "1.1.0 - 2020-02-02": ["a"] });
    assertUnion(path, [
      log({ "1.1.0": ["a"] }),
      dated,
      log({ "1.1.0": ["a", "new"] }),
      /under "\W*1.1.0", which the other has renamed/,
    ]);
  });
}

Deno.test("keep a changelog: an entry stays under its kind of change", () => {
  const log = (unreleased, links = "") =>
    `# Changelog\n\n## [Unreleased]\n\n${unreleased}## [1.0.0]\n\n### Added\n\n- first\n\n${links}[1.0.0]: /1\n`;
  const part = (name, ...entries) => `### ${name}\n\n${entries.map((one) => `- ${one}\n`).join("")}\n`;
  const [added, more, removed] = [part("Added", "a"), part("Added", "a", "l"), part("Removed", "t")];
  const release = `## [1.1.0] - 2020-02-02\n\n${added}`;
  const link = "[1.1.0]: /2\n";
  for (
    const texts of [
      [log(added), log(added + removed), log(more), log(more + removed)],
      [log(""), log(removed), log(added), log(removed + added)],
      [log(added), log(release, link), log(more), log(part("Added", "l") + release, link)],
      [
        log(added),
        log(removed + release, link),
        log(more),
        log(removed + part("Added", "l") + release, link),
      ],
      [log(added), log(release), log(added + part("Fixed", "l")), log(part("Fixed", "l") + release)],
      [log(added), log(part("New", "a")), log(more), /under "### Added", which the other has renamed/],
      [
        log(added),
        log(added).replace("Changelog", "Changes"),
        log(more),
        log(more).replace("Changelog", "Changes"),
      ],
      [log(added), log(added).slice(13), log(more), log(more).slice(13)],
    ]
  ) assertUnion("CHANGELOG.md", texts);
});

Deno.test("a line that is no heading by its markup still heads a changelog's entries", () => {
  const version = (state, entries) => `Version 2.0\n-----------\n\n${state}\n\n${entries}`;
  const [base, lane] = ["-   a\n", "-   a\n-   l\n"].map((entries) => version("Unreleased", entries));
  assertUnion("CHANGES.rst", [base, version("Released 2020-02-02", "-   a\n"), lane, /under "Unreleased"/]);
  const [added, fixed] = ["# Next\n\n**Added**\n\n- a\n", "\n**Fixed**\n\n- t\n"];
  assertUnion("CHANGELOG.md", [added, added + fixed, `${added}- l\n`, `${added}- l\n${fixed}`]);
});

Deno.test("entries stay whole, with their separators, their code and their parents", () => {
  const appended = (path, base, t, l) => assertUnion(path, [base, base + t, base + l, base + t + l]);
  appended("a.md", "# Notes\n\n---\n\n## a\n\nA.\n", "\n---\n\n## t\n\nT.\n", "\n---\n\n## l\n\nL.\n");
  appended("a.md", "## a\n\nA.\n\n***\n", "\n## t\n\nT.\n\n***\n", "\n## l\n\nL.\n\n***\n");
  appended("a.md", "A.\n", "\n---\n\nT.\n", "\n---\n\nL.\n");
  appended("a.md", "- a\n", "- Fix a crash\n  in t\n  (thanks)\n", "- Fix a crash\n  in l\n  (thanks)\n");
  appended("a.md", "- a\n\n- b\n", "\n- t\n", "\n- l\n");
  appended("a.md", "# A\n", "\n```sh\n# Run\nt\n```\n", "\n```sh\n# Run\nl\n```\n");
  appended("a.md", "| a |\n|---|\n", "| t |\n", "| l |\n");
  appended("a.md", "## Note\n\nA.\n", "\n## Note\n\nT.\n", "\n## Note\n\nL.\n");
  appended("a.md", "## a\n", '\n<a name="t"></a>\n## t\n', '\n<a name="l"></a>\n## l\n');
  appended(
    "licenses.txt",
    "Name: a\nLicense: MIT\n",
    "\nName: t\nLicense: MIT\n",
    "\nName: l\nLicense: MIT\n",
  );
  appended("a.yml", "- id: a\n  on: true\n", "- id: t\n  on: true\n", "- id: l\n  on: true\n");
  const list = (...names) => `[\n${names.map((name) => `  {\n    name: ${name},\n  },\n`).join("")}]\n`;
  assertUnion("a.js", [list("a"), list("t", "a"), list("l", "a"), list("t", "l", "a")]);
  assertUnion("a.js", [list("a"), list("a", "t"), list("a", "l"), list("a", "t", "l")]);
  assertUnion("a.md", ["- a\n", "- a\n- t\n", "- a\n  - l\n", "- a\n  - l\n- t\n"]);
  assertUnion("a.md", ["- a\n- b\n", "- a\n", "- a\n- b\n  - l\n", /"- l" was added under "- b"/]);
  assertUnion(".gitignore", ["a\n", "a\n\n# T\nt\n", "a\nl\n", "a\nl\n\n# T\nt\n"]);
});

Deno.test("TOML and INI: a key stays in its table and its array, and none comes twice", () => {
  const base = '[package]\nname = "x"\n\n[dependencies]\none = "1"\n';
  const [dev, key] = ['\n# For tests.\n[dev-dependencies]\nnew = "1"\n', 'new = "1"\n'];
  const bin = (name, more = "") => `\n[[bin]]\nname = "${name}"\n${more}`;
  const array = (name, ...items) => `${name} = [\n${items.map((item) => `  "${item}",\n`).join("")}]\n`;
  const override = (module) => `\n[[overrides]]\n${array("module", module)}`;
  for (
    const [start, target, lane, wanted] of [
      ["", dev, key, key + dev],
      ["", "\n[features]\nt = []\n", "\n[features]\nl = []\n", "\n[features]\nt = []\nl = []\n"],
      ["", key, `l = "1"\n${key}`, `l = "1"\n${key}`],
      ["", key, 'new = "2"\n', /"new" would be set twice in "\[dependencies\]"/],
      ["", bin("t"), bin("l"), bin("t") + bin("l")],
      ["", override("t"), override("l"), override("t") + override("l")],
      [bin("a"), bin("a") + bin("t"), bin("a", "l = 1\n"), bin("a", "l = 1\n") + bin("t")],
      [bin("a"), bin("a") + bin("t"), bin("a", "[bin.l]\n"), bin("a", "[bin.l]\n") + bin("t")],
      [
        array("a", "x"),
        array("a", "x") + array("t", "y"),
        array("a", "x", "l"),
        array("a", "x", "l") + array("t", "y"),
      ],
      ['a = ["x"]\n', 'a = ["x", "t"]\n', 'a = ["x", "l"]\n', /both sides changed "a = /],
      [
        'a = [\n  "x"\n]\n',
        'a = [\n  "x",\n  "t"\n]\n',
        'a = [\n  "x",\n  "l"\n]\n',
        /no comma would follow/,
      ],
    ]
  ) {
    const whole = (text) => typeof text === "string" ? base + text : text;
    assertUnion("Cargo.toml", [start, target, lane, wanted].map(whole));
  }
  assertUnion("Cargo.toml", [
    base,
    base.replace("[dep", "[dev-dep"),
    base + key,
    /which the other has renamed/,
  ]);
  for (const path of ["setup.cfg", "tox.ini", ".flake8"]) {
    const start = "[options]\nrequires =\n    a\n";
    assertUnion(path, [
      start,
      `${start}t = 1\n\n[t]\nt = 1\n`,
      `${start}    l\n`,
      `${start}    l\nt = 1\n\n[t]\nt = 1\n`,
    ]);
  }
});

Deno.test("anyone's merge is judged by where the entries are, and may reword them", () => {
  const log = (unreleased, released = "") => `## Unreleased\n\n${unreleased}\n## 1.0\n\n${released}- first\n`;
  const entry = "- Add a quick parser\n  for dates\n";
  const file = { base: log("- old\n"), ours: log("- t\n"), theirs: log(`- old\n${entry}`) };
  const verdictOf = (result) => {
    const verdict = judgeByRule("union", "CHANGELOG.md", {
      ...file,
      result: new TextEncoder().encode(result),
    });
    assertEquals(
      judgeByRule("union", "CHANGELOG.md", { ...file, ours: file.theirs, theirs: file.ours, result }).is,
      verdict.is,
    );
    return verdict.reason ?? verdict.is;
  };
  assertEquals(verdictOf(log(`${entry}- t\n- more\n`)), "kept");
  assertEquals(verdictOf(log("- t\n- Add a fast parser for dates\n")), "kept");
  assertEquals(verdictOf(`## Later\n\n${entry}\n${log("- t\n")}`), "kept");
  assertMatch(verdictOf(file.ours), /"- Add a quick parser", which one side added, would be lost/);
  assertMatch(verdictOf(log("- t\n", entry)), /added under "## Unreleased", and would lie under "## 1.0"/);
  assertMatch(verdictOf(log("- Add a quick parser\n- t\n  for dates\n")), /would not stay whole/);
  assertMatch(
    verdictOf(log(`- old\n- t\n${entry}`)),
    /"- old", which one side removed or moved, would come back/,
  );
  assertEquals(judgeByRule("union", "a", { ...file, base: "\0", result: "" }).is, "unread");
});

Deno.test("an entry that both sides reworded is a conflict, and a placeholder that both replaced is none", () => {
  const log = (...entries) => `# Changes\n\n${entries.map((entry) => `- ${entry}\n`).join("")}`;
  const needs = (version) => `Needs Node ${version} or later`;
  assertUnion("CHANGELOG.md", [
    log(needs(16)),
    log(needs(18)),
    log(needs(20)),
    /both sides changed "- Needs Node 16/,
  ]);
  assertUnion("CHANGELOG.md", [
    log(needs(16)),
    log(needs(18), "t"),
    log(needs(18), "l"),
    log(needs(18), "t", "l"),
  ]);
  assertUnion("CHANGELOG.md", [log("Nothing yet"), log("Add t"), log("Mend l"), log("Add t", "Mend l")]);
});

Deno.test("a merge may not have an entry twice that both sides added", () => {
  const log = (...entries) => `# Changes\n\n${entries.map((entry) => `- ${entry}\n`).join("")}`;
  const file = { base: log("old"), ours: log("same", "old"), theirs: log("old", "same") };
  const judged = (result) => judgeByRule("union", "CHANGELOG.md", { ...file, result }).reason;
  assertMatch(judged(log("same", "old", "same")), /twice/);
  assertEquals(judged(log("same", "old")), undefined);
});
