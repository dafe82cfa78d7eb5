// Random histories, dirt, exclusions and racing commits. Exit 0 is true, and a refusal changes nothing.
import { assert, assertEquals } from "@std/assert";
import * as fc from "npm:fast-check@5.0.1";
import { TORTURE } from "../support/crash.ts";
import { numbered, PUBLISH } from "../support/landing.ts";
import { IS_QUICK, Sandbox, STRATEGIES } from "../support/sandbox.ts";

const rarely = (...values) =>
  fc.oneof({ weight: 4, arbitrary: fc.constant(null) }, { weight: 1, arbitrary: fc.constantFrom(...values) });

const LANE = fc.record({
  commits: fc.integer({ min: 1, max: 2 }),
  /** The line of the shared file that it edits. Two lanes on one line conflict. */
  line: fc.constantFrom(null, null, 2, 6, 10, 14, 18),
  stackedOn: rarely(0, 1),
  picksFrom: rarely(0, 1),
  past: rarely("merged", "squashed", "reverted"),
  dirt: rarely("untracked", "edit", "hidden"),
  role: fc.constantFrom("claimed", "claimed", "claimed", "claimed", "excluded", "bystander"),
});

const CASE = fc.record({
  lanes: fc.array(LANE, { minLength: 2, maxLength: 4 }),
  strategy: fc.constantFrom(...STRATEGIES),
  flags: fc.subarray(["--allow-dirty", "--skip-failing", "--reapply"]),
  targetDirt: rarely("unrelated", "staged", "in the way"),
  race: rarely("commit to the target", "commit to a lane", "edit a lane"),
  raceAt: fc.constantFrom("*fast-import*", '*"hash-object -w"*', PUBLISH),
});

const DIRT = {
  untracked: "echo precious > wip",
  edit: "echo precious > notes",
  hidden: "git update-index --assume-unchanged notes; echo precious > notes",
};

function arrange(box, { lanes: drawn, targetDirt }) {
  const repo = box.repo("repo", { shared: numbered(), notes: "0\n", ".gitignore": ".env\n" });
  const lanes = [];
  for (const [at, lane] of drawn.entries()) {
    const name = `l${at}`;
    const folder = repo.lane(name, null, lanes[lane.stackedOn]?.name ?? "main").write({
      ".env": `secret ${name}\n`,
    });
    const files = Array.from({ length: lane.commits }, (_, commit) => `${name}/${commit}`);
    for (const file of files) folder.commit({ [file]: `${file}\n` });
    if (lane.line) {
      folder.commit({
        shared: folder.read("shared").replace(
          new RegExp(`^(line ${lane.line}|l\\d at ${lane.line})$`, "m"),
          `${name} at ${lane.line}`,
        ),
      });
    }
    const picked = lanes[lane.picksFrom];
    if (picked && !folder.has(picked.files[0])) folder.git("cherry-pick", picked.first);
    lanes.push({
      ...lane,
      name,
      folder,
      files,
      first: folder.git("log", "-1", "--format=%H", "--", files[0]),
      tip: folder.tip("HEAD"),
    });
  }
  for (const { name, past } of lanes.filter(({ past }) => past)) {
    const old = repo.tip("HEAD");
    if (
      repo.tryGit("merge", "-q", past === "squashed" ? "--squash" : "--no-ff", "--no-commit", name).code !== 0
    ) repo.git("reset", "-q", "--hard");
    repo.commit({}, `${past} ${name}`);
    if (past === "reverted") repo.sh(`git restore -s ${old} -SW .; git commit -q --allow-empty -m back`);
  }
  for (const { folder, dirt } of lanes.filter(({ dirt }) => dirt)) folder.sh(DIRT[dirt]);
  if (targetDirt) repo.write({ [targetDirt === "in the way" ? "shared" : "notes"]: "precious\n" });
  if (targetDirt === "staged") repo.git("add", "notes");
  return { repo, lanes };
}

function check(box, drawn, seen) {
  const { repo, lanes } = arrange(box, drawn);
  const claimed = lanes.filter(({ role }, at) => role === "claimed" || at === lanes.length - 1);
  const excluded = lanes.filter((lane) => lane.role === "excluded" && !claimed.includes(lane));
  const oldFiles = repo.files("main");
  const oldTip = repo.tip("main");
  const countPrecious = () => box.sh("grep -rlx precious repo lanes | grep -v /.git/ | wc -l");
  const precious = countPrecious();
  const victim = claimed[0].folder;
  const race = {
    "commit to the target":
      `cd '${repo.path}'; git update-ref refs/heads/main $(git commit-tree main^{tree} -p main -m racer)`,
    "commit to a lane": `cd '${victim.path}'; git commit -q --allow-empty -m racer`,
    "edit a lane": `echo racer > '${victim.file("late")}'`,
  }[drawn.race];
  const hasRaced = race ? box.onGitCall(drawn.raceAt, race, "before", { mayMiss: true }) : () => false;

  const before = box.snapshot();
  const args = [
    ...claimed.map(({ name }) => name),
    ...excluded.flatMap(({ name }) => ["--exclude", name]),
    ...drawn.flags,
  ];
  let result = repo.json("land", ...args, "--strategy", drawn.strategy);
  if (result.json.error?.code === "target-moved") result = repo.json("resume");
  const { code, json } = result;
  seen.add(code);
  assert(!["internal", "unverified", "git-failed"].includes(json.error?.code), result.stderr);
  if (code === 1 && !hasRaced()) assertEquals(box.snapshot(), before);
  if (code === 1 || code === 3) assertEquals(repo.tip("main^{tree}"), repo.tip(`${oldTip}^{tree}`));

  const files = repo.files("main");
  const landed = claimed.filter(({ name }) =>
    code === 0 || (code === 4 && json.lanes.find((row) => row.name === name).state === "landed")
  );
  for (const lane of landed) {
    for (const file of lane.files) assert(files.includes(file), `${file} is claimed, and not on the target`);
    // A lane that is stacked on it may have rewritten its line.
    if (lane.line) {
      assert(
        repo.show("main", "shared").includes(` at ${lane.line}\n`),
        `the edit of ${lane.name} is missing`,
      );
    }
  }
  for (const file of excluded.flatMap((lane) => lane.files)) {
    const wasMerged = repo.git("log", "--full-history", "--format=%H", oldTip, "--", file) !== "";
    assert(
      !files.includes(file) || oldFiles.includes(file) || (wasMerged && drawn.flags.includes("--reapply")),
      `${file} is excluded, and landed`,
    );
  }

  assertEquals(
    repo.git("rev-list", ...lanes.map(({ tip }) => tip), "--not", "--glob=refs/*"),
    "",
    "commits were lost",
  );
  assertEquals(countPrecious(), precious, "uncommitted work was lost");
  assertEquals(box.sh("find . -name .env | wc -l").trim(), String(lanes.length), "ignored files were lost");
  for (const lane of lanes.filter((lane) => !landed.includes(lane))) {
    assert(lane.folder.has(), `${lane.name} was removed`);
  }
  if (hasRaced() && drawn.race === "edit a lane") assertEquals(victim.read("late"), "racer\n");
  else if (hasRaced()) {
    assert(repo.git("log", "--branches", "--format=%s").includes("racer"), "the racing commit was lost");
  }
}

Deno.test(
  "exit 0 means claimed in and excluded out, and a refusal changes nothing",
  { ignore: IS_QUICK },
  () => {
    const seen = new Set();
    fc.assert(
      fc.property(CASE, (drawn) => {
        const box = new Sandbox();
        try {
          check(box, drawn, seen);
        } finally {
          box.dispose();
        }
      }),
      {
        seed: Number(Deno.env.get("HOLDFAST_SEED") ?? 1),
        numRuns: TORTURE ? 300 : 40,
        includeErrorInReport: true,
      },
    );
    assert(seen.has(0) && seen.has(1), `only these exit codes came up: ${[...seen]}`);
  },
);
