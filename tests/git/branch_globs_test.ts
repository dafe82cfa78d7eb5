import { assertEquals } from "@std/assert";
import { test } from "../support/sandbox.ts";

const NAMES = ["abc", "Abc", "7up", "a-b", "a]b", "a!b", "x/abc", "x/y/abc", "é1", "z+", "m"];
const GLOBS = String
  .raw`[[:alpha:]]* [[:upper:][:digit:]]* [![:lower:]]* a[[:punct:]]b [[:nothing:]]* a[]]b a[!]]b
  a[^-]b a[x-]b a[\]]b [a-c7]* [z-a]* [m-a] **/abc */abc x/**/abc x?abc x[/]abc ?1 ??1 [é]* \a* a[b *+ [[:alpha]* [!]`
  .split(/\s+/);

test("a glob takes the lanes that git branch --list shows for it", (box) => {
  const repo = box.repo();
  const tip = repo.branch("abc", { file: "x\n" });
  for (const name of NAMES.slice(1)) repo.tryGit("branch", name, tip);
  for (const glob of GLOBS) {
    const listed = repo.git("branch", "--list", "--format=%(refname:lstrip=2)", glob).split("\n");
    const { lanes = [] } = repo.json("verify", glob).json;
    assertEquals(lanes.map(({ name }) => name), listed.filter((name) => name && name !== "main"), glob);
  }
});
