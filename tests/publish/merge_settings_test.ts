// The settings of `git merge` that holdfast acts on itself: signatures, and those that it only names.
import { assert, assertEquals, assertMatch, assertStringIncludes } from "@std/assert";
import { exits, STRATEGIES, test } from "../support/sandbox.ts";
import { testWith } from "../support/tools.ts";

const WARNED = { "merge.ff": "only", "branch.main.mergeOptions": "--signoff", "pull.twohead": "resolve" };
const NAMED = {
  "merge.log": "20",
  "merge.branchdesc": "true",
  "i18n.commitEncoding": "ISO-8859-1",
  "merge.autoStash": "true",
  "rerere.enabled": "true",
};

test("each setting that is not obeyed is named in the plan and the dry run, and some in the warnings", (box) => {
  const repo = box.repo();
  repo.branch("a", { a: "x\n" });
  for (const setting of Object.entries({ ...WARNED, ...NAMED })) repo.git("config", ...setting);
  const keysIn = (text) => Array.from(text.matchAll(/git's (\S+)=/g), ([, key]) => key);
  for (const flags of [["--dry-run"], []]) {
    const { stderr, json } = exits(0, repo.json("land", "a", ...flags));
    assertEquals(keysIn(stderr), Object.keys({ ...WARNED, ...NAMED }));
    assertEquals(keysIn(json.warnings.join()), Object.keys(WARNED));
  }
});

test("a setting that makes no difference to the job is not named", (box) => {
  const repo = box.repo();
  repo.branch("a", { a: "x\n" });
  const settings = {
    "merge.ff": "only",
    "merge.log": "true",
    "pull.twohead": "ort",
    "branch.a.mergeOptions": "-n",
    "push.default": "matching",
  };
  for (const setting of Object.entries(settings)) repo.git("config", ...setting);
  assert(!exits(0, repo.json("land", "a", "--strategy", "rebase")).stderr.includes("git's"));
});

test("update names the lane's settings, and its merge options do not settle a conflict", (box) => {
  const repo = box.repo("repo", { list: "0\n" });
  const lane = repo.lane("a", { list: "lane\n" });
  repo.commit({ list: "main\n" });
  repo.git("config", "branch.a.mergeOptions", "-Xours");
  assertStringIncludes(exits(3, lane.json("update")).stderr, "branch.a.mergeOptions=-Xours");
  assertStringIncludes(lane.read("list"), "<<<<<<<");
});

test("a merge setting that only the target's checkout has is warned of in a lane", (box) => {
  const repo = box.repo();
  const lane = repo.lane("a", { a: "x\n" });
  repo.sh("git config extensions.worktreeConfig true; git config --worktree merge.renames false");
  assertMatch(exits(0, lane.json("land")).json.warnings[0], /merge\.renames differs/);
});

/** A repository that trusts the key `ours`, by a tracked list, and not the key `theirs`. */
function withKeys(box) {
  for (const key of ["ours", "theirs"]) box.sh(`ssh-keygen -q -t ed25519 -N '' -f home/${key}`);
  const signer = (key) => `test@example.com ${box.read(`home/${key}.pub`)}`;
  const repo = box.repo("repo", { signers: signer("ours") });
  const settings = {
    "gpg.format": "ssh",
    "gpg.ssh.allowedSignersFile": "signers",
    "merge.verifySignatures": "true",
  };
  for (const setting of Object.entries(settings)) repo.git("config", ...setting);
  const sign = (place, key) =>
    place.git("commit", "--quiet", "--amend", "--no-edit", `--gpg-sign=${box.file(`home/${key}`)}`);
  return { repo, sign, signer };
}

for (const strategy of STRATEGIES) {
  testWith(
    ["ssh-keygen"],
    `with merge.verifySignatures, only a trusted signature lands by ${strategy}`,
    (box) => {
      const { repo, sign } = withKeys(box);
      const lane = repo.lane("a", { a: "x\n" });
      const land = (...flags) => repo.json("land", "a", "--strategy", strategy, ...flags);
      assertMatch(exits(1, box.unchangedBy(land)).json.error.message, /a \(at \w+\): it is not signed/);
      sign(lane, "theirs");
      assertEquals([land("--dry-run"), land()].map(({ json }) => json.error?.code), [
        "bad-signature",
        "bad-signature",
      ]);
      sign(lane, "ours");
      exits(0, land());
    },
  );
}

testWith(
  ["ssh-keygen"],
  "signatures pass or fail as they do for git merge, whatever the trust settings",
  (box) => {
    const { repo, sign } = withKeys(box);
    for (const key of ["ours", "theirs"]) sign(repo.lane(key, { [key]: "x\n" }), key);
    const levels = ["undefined", "fully", "ultimate"].map((level) => ["gpg.minTrustLevel", level]);
    const options = ["--no-verify-signatures", "--verify-signatures"].map((
      option,
    ) => ["branch.main.mergeOptions", option]);
    for (const setting of [...levels, ...options, ["merge.verifySignatures", "false"]]) {
      repo.git("config", ...setting);
      for (const lane of ["ours", "theirs"]) {
        const merges = repo.tryGit("merge", "--no-ff", "--no-commit", lane).code === 0;
        repo.git("reset", "--quiet", "--hard");
        assertEquals(repo.json("land", lane, "--dry-run").code === 0, merges, `${lane} with ${setting}`);
      }
    }
  },
);

testWith(["ssh-keygen"], "a lane cannot add its own key to the project's list", (box) => {
  const { repo, sign, signer } = withKeys(box);
  const lane = repo.lane("a", { signers: signer("theirs") });
  sign(lane, "theirs");
  repo.git("switch", "--quiet", "--detach", "a");
  assertEquals(exits(1, lane.json("land")).json.error.code, "bad-signature");
});

testWith(["ssh-keygen"], "update verifies the target's signature", (box) => {
  const { repo, sign } = withKeys(box);
  const lane = repo.lane("a", { a: "x\n" });
  repo.commit({ later: "x\n" });
  assertEquals(exits(1, box.unchangedBy(() => lane.json("update"))).json.error.code, "bad-signature");
  sign(repo, "ours");
  exits(0, lane.json("update"));
});
