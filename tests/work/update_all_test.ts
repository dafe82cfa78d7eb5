import { assertEquals } from "@std/assert";
import { crashTest } from "../support/crash.ts";
import { exits, test } from "../support/sandbox.ts";

test.quick("update --all brings clean lanes along, and leaves each other as it was", (box) => {
  const repo = box.repo("repo", { f: "0\n" });
  const files = {
    clash: { f: "lane\n" },
    dirty: { d: "x\n" },
    fresh: null,
    done: { done: "x\n" },
    lost: { l: "x\n" },
    work: { w: "x\n" },
  };
  const lanes = Object.fromEntries(
    Object.entries(files).map(([name, some]) => [name, repo.lane(name, some)]),
  );
  const parked = repo.branch("parked", { p: "x\n" });
  exits(0, repo.json("land", "done", "lost", "--keep"));
  repo.commit({ f: "main\n", l: null });
  lanes.dirty.write({ d: "edited\n" });
  const look = () =>
    ["clash", "dirty", "done", "lost"].map((name) => [lanes[name].git("status"), repo.tip(name)]);
  const before = look();
  box.unchangedBy(() => exits(1, repo.holdfast("update", "--all")));
  for (const more of ["work", "--accept-loss"]) exits(2, repo.json("update", "--all", more));

  const { json } = exits(4, repo.json("update", "--all"));
  assertEquals(json.lanes.map(({ name, mode }) => `${name} ${mode}`), [
    "clash conflict",
    "dirty dirty",
    "done landed",
    "fresh fast-forward",
    "lost skipped",
    "work merge",
  ]);
  assertEquals([json.leftOut, json.lanes[0].conflicts], [["clash", "dirty", "lost"], ["f"]]);
  assertEquals([look(), repo.tip("parked")], [before, parked]);
  assertEquals([lanes.fresh.read("f"), lanes.work.read("f"), lanes.work.status()], ["main\n", "main\n", ""]);
});

crashTest("update --all", (box) => {
  const repo = box.repo("repo", { f: "0\n" });
  const lanes = [repo.lane("a", { a: "a\n" }), repo.lane("b")];
  repo.commit({ f: "main\n", "new/file": "x\n" });
  const args = ["update", "--all"];
  const verify = () => {
    exits(0, repo.json(...args));
    assertEquals(lanes.map((lane) => [lane.read("f"), lane.status()]), [["main\n", ""], ["main\n", ""]]);
    assertEquals(repo.git("rev-list", "--count", "main..a"), "2");
  };
  return { folder: repo, args, verify };
}, { sample: 1 });
