// The verifier can fail: it is handed candidates that no builder of ours would make.
import { assertEquals, assertRejects } from "@std/assert";
import { Context } from "../src/repo/context.ts";
import { HoldfastError } from "../src/system/errors.ts";
import { publish } from "../src/publish/publish.ts";
import { verifyCandidate } from "../src/reconciliation.ts";
import { numbered } from "./support/landing.ts";
import { test } from "./support/sandbox.ts";

async function scene(box, strategy = "merge") {
  const repo = box.repo("repo", { shared: numbered(), doomed: "x\n", bystander: "x\n" });
  const a = repo.branch("a", [{ a1: "1\n", doomed: null }, { a2: "2\n", shared: numbered({ 2: "a" }) }]);
  const b = repo.branch("b", { b: "b\n", shared: numbered({ 18: "b" }) });
  const context = await Context.open({ cwd: repo.path });
  const lanes = [{ name: "a", tip: a }, { name: "b", tip: b }];
  const claim = {
    id: "t",
    ref: "refs/heads/main",
    before: repo.tip("main"),
    strategy,
    lanes,
    excluded: [],
    allowedPatches: [],
    resolutions: [],
  };
  repo.git("switch", "-q", "--detach");
  /** Lands one lane by hand, with `tamper` applied to the result. */
  const add = (tip, tamper = {}, ...flags) => {
    repo.git(
      "merge",
      "-q",
      ...strategy === "merge" ? ["--no-ff", "--no-commit"] : ["--squash"],
      ...flags,
      tip,
    );
    return repo.commit(tamper, `Lane\n\nHoldfast-Landing: t\nOriginal: ${tip}`);
  };
  const check = (changes = {}) => verifyCandidate(context.repo, { ...claim, ...changes }, repo.tip("HEAD"));
  const refuses = (text, changes) => assertRejects(() => check(changes), HoldfastError, text);
  return { repo, context, a, b, add, check, refuses };
}

for (const strategy of ["merge", "squash"]) {
  test(`${strategy}: a sound candidate made by plain git passes`, async (box) => {
    const { a, b, add, check } = await scene(box, strategy);
    add(a);
    const candidate = add(b);
    assertEquals((await check()).to, candidate);
  });

  test(`${strategy}: a candidate that lacks a lane fails`, async (box) => {
    const { a, add, refuses } = await scene(box, strategy);
    add(a);
    await refuses("lacks the lane b");
  });

  const TAMPERED = {
    "drops a file of the lane": [{ a1: null }, {}, "a1"],
    "undoes a deletion of the lane": [{ doomed: "x\n" }, {}, "doomed"],
    "drops a file of an earlier lane": [{}, { a2: null }, "a2"],
    "picks a side in a shared file": [{}, { shared: numbered({ 18: "b" }) }, "shared"],
    "carries a stray file": [{ stray: "x\n" }, {}, "stray"],
    "carries a stray deletion": [{}, { bystander: null }, "bystander"],
  };
  for (const [what, [inFirst, inSecond, path]] of Object.entries(TAMPERED)) {
    test(`${strategy}: a candidate that ${what} fails`, async (box) => {
      const { a, b, add, refuses } = await scene(box, strategy);
      add(a, inFirst);
      add(b, inSecond);
      await refuses(`at ${path},`);
    });
  }

  test(`${strategy}: a candidate with a stray or an excluded commit fails`, async (box) => {
    const { repo, a, b, add, refuses } = await scene(box, strategy);
    add(a);
    add(b);
    await refuses("excluded branch x", { excluded: [{ name: "x", commits: [repo.tip(`${a}^`)] }] });
    repo.commit({ stray: "x\n" }, "extra");
    await refuses('"extra" comes from none of the lanes');
  });
}

test("a conflict that rules settled may differ from git's merge only at the paths that they name", async (box) => {
  const { repo, a, add, check, refuses } = await scene(box);
  const c = repo.branch("c", { shared: numbered({ 2: "c" }) });
  add(a);
  add(c, { bystander: "changed\n" }, "--strategy-option=ours");
  const settled = (...paths) => ({
    lanes: [{ name: "a", tip: a }, { name: "c", tip: c }],
    settlements: [{
      lane: "c",
      kind: "merge",
      files: paths.map((path) => ({ path, by: "union" })),
      dropped: [],
    }],
  });
  await refuses("c conflicts on shared, with no resolution", settled("bystander"));
  await refuses("at bystander,", settled("shared"));
  assertEquals((await check(settled("shared", "bystander"))).to, repo.tip("HEAD"));
});

test.quick("a merge that is reachable but has none of the content fails", async (box) => {
  const { a, b, add, refuses } = await scene(box);
  add(a);
  add(b, {}, "--strategy=ours");
  await refuses("lacks content of b");
});

test("a rebase that skips a commit fails, though the content is there", async (box) => {
  const { a, b, add, refuses } = await scene(box, "rebase");
  add(a);
  add(b);
  await refuses("has no copy of");
});

test("an empty claim fails, and so does a candidate that is not built on the old tip", async (box) => {
  const { repo, a, b, add, refuses } = await scene(box);
  add(a);
  add(b);
  await refuses("the claim is empty", { lanes: [] });
  await refuses("does not build on the old tip", { before: repo.branch("moved", { m: "x\n" }) });
});

test.quick("the publish seam takes no proof that a verifier did not issue", async (box) => {
  const { repo, context, a } = await scene(box);
  const forged = { ref: "refs/heads/main", from: repo.tip("main"), to: a };
  await assertRejects(
    async () => await publish(context, forged, { id: "t", isLanding: false, reason: "t" }),
    Error,
    "No verifier",
  );
  assertEquals(repo.tip("main"), forged.from);
});
