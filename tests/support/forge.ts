// A bare remote that refuses pushes to main and records push options, and a maintainer who merges requests into it.
import { assertEquals } from "@std/assert";
import { numbered } from "./landing.ts";
import { exits } from "./sandbox.ts";

/** Gives `repo` the remote `origin`. `answer` is shell code whose output the server sends back after each push. */
export function addForge(repo, answer = "") {
  const box = repo.sandbox;
  box.git("clone", "-q", "--bare", "--single-branch", "--template=", repo.path, "origin.git");
  const origin = box.at("origin.git");
  box.git("clone", "-q", "--template=", "origin.git", "maintainer");
  const maintainer = box.at("maintainer");
  repo.sh(`git remote add origin '${origin.path}'; git fetch -q origin`);
  origin.git("config", "receive.advertisePushOptions", "true");
  origin.script("hooks/update", `[ "$1" != refs/heads/main ] || { echo "main is protected"; exit 1; }`);
  origin.script(
    "hooks/post-receive",
    `cat >> pushes; : > options; n=0
    while [ $n -lt "\${GIT_PUSH_OPTION_COUNT:-0}" ]; do printenv GIT_PUSH_OPTION_$n >> options; n=$((n + 1)); done
    ${answer}`,
  );
  /** Runs shell code in the maintainer's clone, on `branch`, and puts the result on the server past its hooks. */
  const work = (branch, script) =>
    maintainer.sh(`git fetch -q; git checkout -q --detach origin/${branch}; ${script}
      git -C '${origin.path}' fetch -q "$PWD" +HEAD:refs/heads/${branch}`);
  return {
    origin,
    work,
    options: () => origin.read("options").split("\n").slice(0, -1),
    pushes: () => origin.read("pushes").split("\n").length - 1,
    merge: (branch, style = "merge") => work("main", MERGE_STYLES[style](`origin/${branch}`)),
  };
}

const MERGE_STYLES = {
  merge: (head) => `git merge -q --no-ff -m 'Merge the request' ${head}`,
  squash: (head) => `git merge -q --squash ${head}; git commit -q -m 'The request, squashed'`,
  rebase: (head) => `git checkout -q --detach ${head}; git rebase -q --force-rebase origin/main`,
  "fast-forward": (head) => `git merge -q --ff-only ${head}`,
};

/** A repository with such a remote, and the lane `a`. */
export function forgeScene(box, config = {}, answer = "") {
  const repo = box.repo("repo", { shared: numbered(), "holdfast.jsonc": JSON.stringify(config) });
  const forge = addForge(repo, answer);
  return { repo, a: repo.lane("a", { shared: numbered({ 2: "a" }), "of-a": "a\n" }), ...forge };
}

/** Runs a command that has to stop with this error code, with the landing open. Returns its JSON. */
export function stopsWith(code, repo, ...args) {
  const { json } = exits(3, repo.json(...args));
  assertEquals(json.error.code, code, json.error.message);
  return json;
}

export const openRequest = (repo, ...args) => stopsWith("in-review", repo, "land", "--pr", ...args);
