import { assertEquals, assertRejects, assertStringIncludes } from "@std/assert";
import { Context } from "../src/repo/context.ts";
import { HoldfastError } from "../src/system/errors.ts";
import { readRef } from "../src/git/refs.ts";
import { resolveState } from "../src/resolver.ts";
import { fields, isText } from "../src/store/shape.ts";
import { StateFile } from "../src/store/state_file.ts";
import { test } from "./support/sandbox.ts";

test.quick("the resolver asks the state file, then the refs, then starts fresh", async (box) => {
  const folder = box.repo();
  const context = await Context.open({ cwd: folder.path });
  const resolve = () =>
    resolveState(context, {
      file: new StateFile(folder.file(".git/job.json"), { version: 1, shape: fields({ tip: isText }) }),
      fromFile: ({ tip }) => tip,
      fromRefs: () => readRef(context.repo, "refs/holdfast/job"),
    });

  assertEquals(await resolve(), { source: "fresh", state: null });
  folder.git("update-ref", "refs/holdfast/job", "main");
  const fromRefs = { source: "refs", state: folder.tip("main") };
  assertEquals(await resolve(), fromRefs);
  folder.write({ ".git/job.json": '{"format": 1, "tip": "saved"}' });
  assertEquals([await resolve(), context.warnings], [{ source: "state-file", state: "saved" }, []]);

  folder.write({ ".git/job.json": '{"format": 1}' });
  assertEquals(await resolve(), fromRefs);
  assertStringIncludes(context.warnings[0], `${folder.file(".git/job.json")} is unreadable`);
  folder.write({ ".git/job.json": '{"format": 2}' });
  await assertRejects(resolve, HoldfastError, "has format 2");
});
