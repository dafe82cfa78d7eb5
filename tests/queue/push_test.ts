// Callers that push: in one clone they share a check and a push, and between clones they race.
import { assert, assertEquals, assertStringIncludes } from "@std/assert";
import { codesOf, QueueScene, resultsOf } from "../support/queue.ts";
import { BINARY, test } from "../support/sandbox.ts";

/** Its origin writes each tip that it is sent to `tools/pushes`, and rejects one that has a file `secret`. */
function pushingScene(box) {
  const scene = new QueueScene(box, { push: true });
  scene.repo.sh("git clone -q --bare . ../origin.git; git remote add origin ../origin.git");
  box.script(
    "origin.git/hooks/pre-receive",
    `read old new ref; echo $new >>'${box.file("tools/pushes")}'
    if git cat-file -e $new:secret 2>/dev/null; then echo no secrets; exit 1; fi`,
  );
  return scene;
}

test("a batch is pushed once, and a caller that does not push stays out of it", async (box) => {
  const scene = pushingScene(box);
  scene.branches("a", "b", "local");
  const results = await resultsOf(await scene.queueUp(["a", ["local", "--no-push"], "b"]));
  assertEquals(results.map(({ code, json }) => [code, json.pushed]), [[0, true], [0, false], [0, true]]);
  assertEquals([scene.runs(), box.sh("wc -l <tools/pushes").trim()], [["first", "a b", "local"], "2"]);
  assertEquals(box.at("origin.git").tip("main"), scene.repo.tip("main^"));
});

test("where a batch is rejected, only the caller that caused it fails", async (box) => {
  const scene = pushingScene(box);
  const results = await resultsOf(await scene.queueUp(scene.branches("a", "secret", "b")));
  assertEquals([results.map(({ code }) => code), scene.landed()], [[0, 1, 0], ["a", "b"]]);
  assertStringIncludes(results[1].json.error.message, "no secrets");
  assertEquals(scene.repo.git("for-each-ref", "refs/holdfast/open/"), "");
});

for (const when of ["before", "after"]) {
  test(`a batch whose leader is killed ${when} its push lands once`, async (box) => {
    const scene = pushingScene(box);
    scene.hold(2);
    const [leader, ...members] = await scene.queueUp(scene.branches("a", "b", "c"));
    await scene.reached(2);
    box.killAtGitCall('*"push --porcelain"*', when);
    scene.release(2);
    assertEquals([(await leader.done).signal, await codesOf(members)], ["SIGKILL", [0, 0]]);
    assertEquals(scene.repo.json("resume", leader.id).code, 0);
    assertEquals([scene.landed(), scene.repo.git("rev-list", "--merges", "--count", "main")], [[
      "a",
      "b",
      "c",
    ], "4"]);
    assertEquals([box.at("origin.git").tip("main"), scene.repo.status()], [scene.repo.tip("main"), ""]);
  });
}

test("four clones with five callers each all land, every tip was checked, and nothing is forced", async (box) => {
  const check = `git rev-parse 'HEAD^{tree}' >>'${box.file("checked")}'`;
  box.repo("seed", { "holdfast.jsonc": JSON.stringify({ push: true, check }) });
  box.git("clone", "-q", "--bare", "seed", "origin.git");
  const origin = box.at("origin.git");
  origin.git("config", "core.logAllRefUpdates", "true");
  const start = origin.tip("main");
  const lanes = ["w", "x", "y", "z"].flatMap((clone) => {
    const names = [1, 2, 3, 4, 5].map((number) => clone + number);
    box.sh(`git clone -q origin.git ${clone}; cd ${clone}; for lane in ${names.join(" ")}; do
      git switch -qc $lane main; echo $lane >$lane; git add $lane; git commit -qm $lane; done; git switch -q main`);
    return names;
  });
  const results = await resultsOf(
    lanes.map((lane) => box.at(lane[0]).spawn(BINARY, ["land", lane, "--yes"])),
  );
  assertEquals(results.filter(({ code }) => code !== 0).map(({ stderr }) => stderr), []);
  assertEquals(origin.files("main"), ["holdfast.jsonc", ...lanes]);
  assertEquals(origin.git("rev-list", "--merges", "--count", "main"), "20");

  const checked = box.read("checked").trim().split("\n");
  const tips = origin.git("log", "--walk-reflogs", "--format=%H %T", "main").split("\n").map((row) =>
    row.split(" ")
  );
  tips.forEach(([tip, tree], at) => {
    assert(checked.includes(tree), `${tip} was not checked`);
    origin.git("merge-base", "--is-ancestor", tips[at + 1]?.[0] ?? start, tip);
  });
  console.log(
    `20 callers in 4 clones: ${checked.length} runs of the check, ${tips.length} pushes that arrived.`,
  );
});
