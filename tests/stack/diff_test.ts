// `diff` of a stacked lane shows the lane's own changes.
import { assertEquals, assertStringIncludes } from "@std/assert";
import { numbered } from "../support/landing.ts";
import { exits, test } from "../support/sandbox.ts";
import { amend, stackScene } from "../support/stack.ts";

test("diff shows a lane's own changes, whatever has become of the lanes below", (box) => {
  const { repo, a, b } = stackScene(box, "start");
  const own = repo.git("diff", "a", "b");
  const diffOfB = () => {
    const { json } = exits(0, repo.json("diff", "b"));
    assertEquals([json.parent, json.text.trim()], ["a", own.trim()]);
    return json;
  };
  diffOfB();
  assertEquals(exits(0, repo.json("diff", "a")).json.parent, null);
  b.write({ fresh: "new\n" });
  assertEquals(
    exits(0, b.holdfast("diff", "--uncommitted", "--name-only")).stdout,
    "b\nfresh\nscratch\nshared\n",
  );
  b.write({ fresh: null });
  exits(0, b.json("update"));
  a.commit({ later: "x\n" });
  diffOfB();
  repo.commit({ shared: numbered({ 2: "main" }) });
  assertEquals(diffOfB().conflicts, ["shared"]);
  a.git("reset", "-q", "--hard", "HEAD^");
  amend(a, { extra: "x\n" });
  assertStringIncludes(diffOfB().warnings[0], "amended");
  exits(0, repo.json("drop", "a"));
  assertStringIncludes(diffOfB().warnings[0], "dropped");
});
