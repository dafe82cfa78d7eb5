// What a forge and its tools are told about the repository, and how often a forge is asked for its requests.
import { assert, assertEquals } from "@std/assert";
import { forgeScene, openRequest, stopsWith } from "../support/forge.ts";
import { exits, test } from "../support/sandbox.ts";

/** Stands in for ssh: it knows three aliases, and leads every host to the scene's remote. */
function throughSsh({ repo, origin }, url) {
  repo.sandbox.script(
    "tools/bin/ssh",
    `for last; do :; done
    case "$1 $last" in
      "-G work") echo hostname ssh.github.com ;;
      "-G corp") echo hostname git.corp.example ;;
      "-G git.corp.example") echo hostname 127.0.0.1 ;;
      -G*) echo "hostname $last" ;;
      *) exec \${last%% *} '${origin.path}' ;;
    esac`,
  );
  repo.git("config", "url.git@github.com:.insteadOf", "gh:");
  repo.git("remote", "set-url", "origin", url);
}

for (
  const [url, host, answer] of [
    ["ssh://git@ssh.github.com:443/acme/app.git", "github.com"],
    ["git@github.com-work:acme/app.git", "github.com"],
    ["gh:acme/app", "github.com"],
    ["work:acme/app.git", "github.com"],
    ["corp:acme/app.git", "git.corp.example"],
    ["git@git.corp.example:acme/app.git", "git.corp.example"],
    [
      "unknown:old/name",
      "web.example",
      'echo "https://web.example/acme/app/pull/new/$(tail -n 1 pushes | cut -d/ -f3-)"',
    ],
  ]
) {
  test(`for ${url}, the link leads to ${host}, and gh is told that repository`, (box) => {
    const scene = forgeScene(
      box,
      { forge: "github", propose: `echo "$GH_REPO" >'${box.file("told")}'` },
      answer,
    );
    throughSsh(scene, url);
    scene.repo.git("remote", "add", "upstream", "git@github.com:vendor/app.git");
    const { pullRequest } = openRequest(scene.repo, "a");
    assertEquals([pullRequest.url.split("/compare/")[0], box.read("told")], [
      `https://${host}/acme/app`,
      `${host}/acme/app\n`,
    ]);
    scene.origin.git("update-ref", "refs/pull/7/head", pullRequest.branch);
    assertEquals(
      stopsWith("in-review", scene.repo, "resume").pullRequest.url,
      `https://${host}/acme/app/pull/7`,
    );
  });
}

test("GitLab is told the project, and the configured push options come last", (box) => {
  const scene = forgeScene(box, { forge: "gitlab" });
  throughSsh(scene, "git@gitlab.com:acme/group/app.git");
  for (const value of ["dropped", "", "ci.skip"]) scene.repo.git("config", "--add", "push.pushOption", value);
  openRequest(scene.repo, "a");
  assertEquals(scene.options().filter((option) => !/title|description/.test(option)), [
    "merge_request.create",
    "merge_request.target_project=acme/group/app",
    "merge_request.target=main",
    "ci.skip",
  ]);
});

test("a request's title comes from neither an unfinished commit nor a fixup", (box) => {
  const { repo, a, options } = forgeScene(box, { forge: "gitlab" });
  a.git("commit", "--amend", "-qm", "wip");
  a.commit({ one: "" }, "fixup! wip");
  a.commit({ two: "" }, "Add the login form");
  openRequest(repo, "a");
  assert(options().includes("merge_request.title=Add the login form (and 2 more commits)"), options().join());
});

test("a branch that the forge has just deleted is not said to stay", (box) => {
  const { repo, origin, merge } = forgeScene(box);
  const { branch } = openRequest(repo, "a").pullRequest;
  merge(branch);
  box.onGitCall("*\\ push\\ *", `git -C '${origin.path}' branch -qD ${branch}`);
  assertEquals(exits(0, repo.json("resume")).json.warnings, []);
});

for (const forge of ["github", "gitea"]) {
  test(`wait has ${forge} list its requests for the first look only`, (box) => {
    const answer = "git update-ref refs/pull/2/head refs/for/main && echo https://gitea.example/o/r/pulls/2";
    const { repo, origin } = forgeScene(box, { forge }, forge === "gitea" ? answer : "");
    origin.git("update-ref", "refs/pull/1/head", "main");
    openRequest(repo, "a");
    // The eighth call to the server is past the third look, and ends the wait.
    const upload = box.script(
      "upload",
      `cd '${box.path}'; echo >>calls; [ $(wc -l <calls) -lt 8 ] || kill -INT $(cat pid)
      git upload-pack "$@" | tee -a sent`,
    );
    repo.git("config", "remote.origin.uploadpack", upload);
    repo.run("/bin/sh", ["-c", `echo $$ >../pid; exec '${box.binary}' wait --timeout 280`]);
    assertEquals([box.read("calls").length, box.read("sent").split("refs/pull/1/head").length - 1], [8, 1]);
  });
}
