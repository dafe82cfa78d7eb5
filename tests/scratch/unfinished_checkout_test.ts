// What a kill leaves between making a check's folder and writing its .git file.
import { assertEquals } from "@std/assert";
import { exits, test } from "../support/sandbox.ts";

for (
  const [state, script, folders] of [
    ["is empty goes", ":", "1"],
    ["has only an empty .git file goes", ": >.git", "1"],
    ["has a file and no link stays", "echo x >mine", "2"],
  ]
) {
  test(`a check's folder that ${state}`, (box) => {
    const repo = box.repo();
    repo.branch("a", { a: "a\n" });
    repo.branch("b", { b: "b\n" });
    exits(0, repo.json("land", "a", "--check", "true"));
    box.sh(`cd repo.holdfast/check-* && find . -mindepth 1 -delete && ${script}`);
    exits(0, repo.json("land", "b", "--check", "true"));
    assertEquals(box.sh("ls repo.holdfast | grep -c ."), folders);
  });
}
