// A release opens a pull request, and today's binary updates, finishes or withdraws it.
import { assertEquals } from "@std/assert";
import { forgeScene, openRequest, stopsWith } from "../support/forge.ts";
import { killedAt, numbered, PUBLISH_MAIN, states } from "../support/landing.ts";
import { asRelease, assertHealthy, assertStored, releaseTest } from "../support/release.ts";
import { exits } from "../support/sandbox.ts";

const SINCE = { since: "f710df0" };
const URL = "https://forge.example/pull/7";

/** The release has opened a request for lane a. The file `tools/proposed` has a line for each run of `propose`. */
function opened(box) {
  const propose = `echo >>'${box.file("tools/proposed")}'; echo ${URL}`;
  const scene = forgeScene(box.write({ "tools/proposed": "" }), { push: "pr", propose });
  const { id, pullRequest } = asRelease(box, () => openRequest(scene.repo, "a"));
  return { ...scene, id, pullRequest, branch: pullRequest.branch };
}

function assertFinished({ repo, origin, a }) {
  assertEquals(
    [repo.tip("main"), repo.status(), repo.branches(), origin.branches(), a.has(), repo.read("of-a")],
    [origin.tip("main"), "", ["main"], ["main"], false, "a\n"],
  );
  assertHealthy(repo);
}

for (const [style, command] of [["merge", "resume"], ["squash", "wait"], ["rebase", "land a"]]) {
  releaseTest(`its request is in review, and after a ${style}, ${command} finishes it`, (box) => {
    const scene = opened(box);
    const { repo, id, pullRequest } = scene;
    const [open] = exits(0, repo.json("status")).json.landings;
    assertEquals([open.id, open.pullRequest], [id, pullRequest]);
    assertEquals(stopsWith("in-review", repo, "wait", "--timeout", "0").pullRequest, pullRequest);
    assertEquals(exits(1, repo.json("drop", "a")).json.error.code, "landing-open");
    scene.work("main", "echo x >other; git add other; git commit -qm other");
    scene.merge(scene.branch, style);
    assertEquals(exits(0, repo.json(...command.split(" "))).json.id, id);
    assertFinished(scene);
  }, SINCE);
}

releaseTest("its request is updated in place, and not proposed again", (box) => {
  const scene = opened(box);
  const { repo, origin, a, id, pullRequest, branch } = scene;
  a.commit({ more: "x\n" });
  const updated = stopsWith("in-review", repo, "land", "a");
  assertEquals([updated.id, updated.pullRequest, box.read("tools/proposed")], [id, pullRequest, "\n"]);
  assertEquals([origin.branches(), origin.show(branch, "more")], [[branch, "main"], "x\n"]);
  scene.merge(branch);
  exits(0, repo.json("resume"));
  assertFinished(scene);
}, SINCE);

releaseTest("its request is finished from the pin alone", (box) => {
  const scene = opened(box);
  scene.repo.write({ ".git/holdfast/landings": null }).git("gc", "--quiet", "--prune=now");
  scene.merge(scene.branch, "squash");
  assertEquals(exits(0, scene.repo.json("resume")).json.id, scene.id);
  assertFinished(scene);
}, SINCE);

releaseTest("abort withdraws its request, and keeps the lane", (box) => {
  const { repo, origin, a } = opened(box);
  exits(0, repo.json("abort"));
  assertEquals([origin.branches(), a.read("of-a"), repo.branches()], [["main"], "a\n", ["a", "main"]]);
  assertHealthy(repo);
}, SINCE);

releaseTest("a reviewer's commit on its request is not pushed over", (box) => {
  const { repo, origin, a, branch, work } = opened(box);
  work(branch, "echo x >review; git add review; git commit -qm review");
  a.commit({ more: "x\n" });
  stopsWith("request-changed", repo, "land", "a");
  assertEquals(origin.show(branch, "review"), "x\n");
}, SINCE);

releaseTest("its request whose propose failed is proposed by resume", (box) => {
  const propose = `cat '${box.file("tools/url")}'`;
  const { repo, origin } = forgeScene(box, { push: "pr", propose });
  const { id } = asRelease(box, () => stopsWith("propose-failed", repo, "land", "a"));
  box.write({ "tools/url": `${URL}\n` });
  assertEquals(stopsWith("in-review", repo, "resume").pullRequest, { branch: `holdfast/${id}`, url: URL });
  assertEquals(origin.branches(), [`holdfast/${id}`, "main"]);
}, SINCE);

releaseTest("its request that was killed at the push is opened once", (box) => {
  const scene = forgeScene(box, { push: "pr" });
  const id = asRelease(box, () => killedAt(scene.repo, '*"push --porcelain"*', "after", "land", "a"));
  assertEquals(stopsWith("in-review", scene.repo, "land", "a").id, id);
  scene.merge(`holdfast/${id}`);
  exits(0, scene.repo.json("wait"));
  assertFinished(scene);
}, SINCE);

releaseTest("its merged request that was killed after the target moved is finished", (box) => {
  const scene = opened(box);
  scene.merge(scene.branch, "squash");
  asRelease(box, () => killedAt(scene.repo, PUBLISH_MAIN, "after", "resume"));
  exits(0, scene.repo.json("resume"));
  assertFinished(scene);
}, SINCE);

releaseTest("its finished request is not undone, and its proof of a squashed lane still counts", (box) => {
  const { repo, merge } = forgeScene(box, { push: "pr" });
  // b changes a line of a, so only the release's record shows that the squash has landed a.
  repo.lane("b", { shared: numbered({ 2: "b" }) }, "a");
  const { id } = asRelease(box, () => {
    merge(openRequest(repo, "a", "b", "--keep").pullRequest.branch, "squash");
    return exits(0, repo.json("resume")).json;
  });
  assertStored(repo, "holdfast/squashed/*");
  assertEquals(states(exits(0, repo.json("verify", "a", "b")).json), { a: "landed", b: "landed" });
  assertEquals(exits(1, repo.json("undo", id)).json.error.code, "merged-by-forge");
  assertEquals(exits(0, repo.json("wait", id)).json.after, repo.tip("main"));
  assertHealthy(repo);
}, SINCE);
