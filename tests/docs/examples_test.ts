// The manual's walk-throughs exit and print as they say. The recipe for commitlint is in projects/release_tools.ts.
import { assert, assertEquals } from "@std/assert";
import fs from "node:fs";
import { join } from "node:path";
import { blocksOf, followExamples } from "../support/manual.ts";
import { exits, ROOT, test } from "../support/sandbox.ts";
import { install, testWith } from "../support/tools.ts";

/** A repository, with holdfast on the PATH. `tools` are shell scripts that stand in for other programs. */
function project(box, files, tools = {}) {
  install(box);
  for (const [name, body] of Object.entries(tools)) box.script(`tools/bin/${name}`, body);
  return box.repo("project", files);
}

test("the README's first screen shows a real run", (box) => {
  const repo = project(box, {
    "holdfast.jsonc": '{ "check": "! grep -qs broken login.txt" }',
    "tasks/cart.md": "Add a cart.\n",
    "tasks/login.md": "Add a login.\n",
  }, { claude: '[ "$HOLDFAST_ATTEMPT" = 1 ] && word=broken; echo "${word:-works}" > "$HOLDFAST_LANE.txt"' });
  followExamples(repo, blocksOf("README.md").slice(0, 2));
  assertEquals([repo.has("cart.txt"), repo.read("login.txt")], [true, "works\n"]);
});

testWith(["make"], "the README leads to a gated landing, a resolved conflict and a run", (box) => {
  const repo = project(box, { Makefile: "test:\n\ttrue\n" });
  followExamples(repo, blocksOf("README.md", "Try it in your project"));
  assertEquals(
    [repo.read("greeting.txt"), repo.has("faq.txt"), repo.has("glossary.txt"), repo.branches()],
    ["Hello\nHola\n", true, true, ["main"]],
  );
});

testWith(["npm"], "the recipe for a monorepo tests only the package that changed", (box) => {
  const member = (name, dependencies) => ({
    [`packages/${name}/package.json`]: JSON.stringify({
      name,
      version: "1.0.0",
      scripts: { test: `echo ${name} >> '${box.file("tested")}'` },
      dependencies,
    }),
  });
  const repo = project(box, {
    ".gitignore": "node_modules\n",
    "package.json": '{ "private": true, "workspaces": ["packages/*"] }',
    ...member("api", { core: "*" }),
    ...member("core"),
    ...member("web"),
  });
  Object.assign(box.env, { npm_config_offline: "true", npm_config_update_notifier: "false" });
  repo.sh("npm install; git add .; git commit -qm lock");
  followExamples(repo, blocksOf("docs/recipes.md", "A monorepo"));
  assertEquals(box.read("tested").trim().split("\n").slice(-4), ["api", "core", "web", "web"]);
});

test("the recipe for a night's run keeps a lane that changed a test for the morning", (box) => {
  const repo = project(box, {
    "name": "old\n",
    "test/name": "old\n",
    "tasks/faq.md": "Add a FAQ.\n",
    "tasks/rename.md": "Change the name.\n",
  }, {
    npm: "cmp name test/name",
    claude: 'if [ "$HOLDFAST_LANE" = faq ]; then echo faq > faq; else echo new | tee name > test/name; fi',
  });
  followExamples(repo, blocksOf("docs/recipes.md", "A night's unattended run"));
  assertEquals([repo.has("faq"), repo.read("test/name")], [true, "new\n"]);
});

testWith(["node"], "the recipe's script reports an agent's cost", (box) => {
  const repo = project(box, { "faq.md": "Add a FAQ.\n" }, {
    claude: `echo faq > faq; echo '{ "total_cost_usd": 0.25 }'`,
    agent: blocksOf("docs/recipes.md", "A night's unattended run").at(-1).code,
  });
  assertEquals(exits(0, repo.json("run", "faq.md", "--agent", "agent")).json.spent, 0.25);
});

test("the example of a detached landing lands", (box) => {
  const repo = project(box);
  box.hasDetached = true;
  followExamples(repo.lane("a", { a: "a\n" }), blocksOf("docs/landing.md", "The queue"));
  assert(repo.has("a"));
});

test("the example of a stack lands a commit for each lane", (box) => {
  const repo = project(box);
  followExamples(repo, blocksOf("docs/stacks.md"));
  assertEquals(
    [repo.git("log", "-2", "--format=%s"), repo.read("schema.txt")],
    ["feat: add the page\nfeat: add the schema", "id, name\n"],
  );
});

test("the example of a mission lands its package", (box) => {
  const repo = project(box);
  followExamples(repo, blocksOf("docs/missions.md"));
  assert(repo.has("pay.txt"));
});

test("the examples of derive and of skills run", (box) => {
  const repo = project(box);
  fs.cpSync(join(ROOT, "examples"), repo.file("examples"), { recursive: true });
  followExamples(repo, [...blocksOf("docs/derive.md"), ...blocksOf("docs/agents.md", "Skills and hooks")]);
  assert(repo.files("main").includes(".claude/settings.json"));
});
