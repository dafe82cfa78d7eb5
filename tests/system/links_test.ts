// Nothing is written or deleted through a link that leads out of a checkout. For `copy`, see scratch/setup_test.ts.
import { assertEquals, assertStringIncludes } from "@std/assert";
import { killedAt, SYNC } from "../support/landing.ts";
import { TestMission } from "../support/missions.ts";
import { exits, test } from "../support/sandbox.ts";

for (const [from, to] of [["link", "folder"], ["folder", "link"]]) {
  test(`finishing a killed sync from a ${from} to a ${to} leaves what the link leads to alone`, (box) => {
    box.write({ "outside/same": "same\n", "outside/start": "sta" }).sh("mkdir outside/empty");
    const make = {
      link: `rm -rf lib; ln -s '${box.file("outside")}' lib`,
      folder: "rm -rf lib; mkdir lib; echo same > lib/same; echo start > lib/start; echo x > lib/empty",
    };
    const repo = box.repo();
    repo.sh(`${make[from]}; git add -A; git commit -qm one`);
    repo.lane("a").sh(`${make[to]}; git add -A; git commit -qm two`);
    killedAt(repo, SYNC, "before", "land", "a");
    // As if git had written the link, and not yet the index.
    if (to === "link") repo.sh(make.link);
    exits(0, repo.json("resume"));
    assertEquals([box.sh("ls outside"), repo.status()], ["empty\nsame\nstart", ""]);
  });
}

test.quick("a mission's context file is not written through a link", (box) => {
  const repo = box.repo();
  repo.sh(`ln -s '${box.file("home")}' .kittify; git add -A; git commit -qm link`);
  const { stderr } = exits(0, new TestMission(repo, { WP01: {} }).run("start", "WP01"));
  assertStringIncludes(stderr, ".kittify is a link that leads out");
  assertEquals(box.sh("ls -A home"), ".gitconfig");
});
