// The example steps. The agent is a stand-in program: no model is called.
import { assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import { join } from "node:path";
import { assertHas, derive, history, line, TANGLE } from "../support/derive.ts";
import { exits, ROOT, test } from "../support/sandbox.ts";

const SPEC_STEP = join(ROOT, "examples/spec.mjs");

/** Puts a `claude` on the PATH that keeps its prompt and prints `answer`. `$n` counts its calls. */
function standIn(sandbox, answer) {
  sandbox.script(
    "tools/bin/claude",
    `cd '${sandbox.file("tools")}'; echo "$*" >>calls; n=$(($(wc -l <calls))); cat >prompt-$n
cat <<END\n${JSON.stringify(answer).replaceAll("\\", "\\\\")}\nEND`,
  );
  // The example is a Node script, and only Deno is sure to be here.
  sandbox.script("tools/bin/node", `exec '${Deno.execPath()}' run -A --no-config "$@"`);
}

test("the changelog example lists every commit that is no merge, once", (sandbox) => {
  const repo = history(sandbox, TANGLE);
  exits(0, derive(repo, join(ROOT, "examples/changelog.sh")));
  const entries = repo.show("out", "CHANGES.md").split("\n").slice(2, -1);
  const expected = ["a", "b", "c", "d", "root", "s1", "t"]
    .map((name) => `- 2023-11-14 ${repo.oids[name].slice(0, 10)} ${name} (1 file, +1 -0)`);
  assertEquals(entries.sort(), expected.sort());
});

test("the specification example hands the agent the last specification, and reports its cost", (sandbox) => {
  const repo = history(sandbox, { a: "", side: "a", merge: "a side" });
  standIn(sandbox, {
    type: "result",
    is_error: false,
    total_cost_usd: 0.02,
    result: "Revision $n\n\n# Spec $n",
  });
  assertHas(exits(0, derive(repo, [SPEC_STEP, "--model", "small"])).json, { done: 3, cost: 0.06 });
  assertEquals(repo.show("out", "SPEC.md"), "# Spec 3\n");
  assertMatch(repo.git("log", "-1", "--format=%B", "out"), /^Revision 3\n\nOriginal: \w+\nCost: 0.02\n/);
  assertStringIncludes(sandbox.read("tools/calls"), "-p --output-format json --model small\n");
  assertMatch(
    sandbox.read("tools/prompt-3"),
    /<specification>\n# Spec 1[^]*<merged-specification>\n# Spec 2[^]*\+side/,
  );
});

test("the specification example fails on the agent's error, and still reports the cost", (sandbox) => {
  const repo = history(sandbox, line(1));
  standIn(sandbox, { type: "result", is_error: true, total_cost_usd: 0.02, result: "Out of credit" });
  const { json } = exits(3, derive(repo, SPEC_STEP));
  assertStringIncludes(json.error.message, "Out of credit");
  assertHas(json, { done: 0, cost: 0.02 });
});
