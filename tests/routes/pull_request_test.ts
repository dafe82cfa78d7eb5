// Opening, updating and withdrawing a pull request.
import { assert, assertEquals, assertMatch } from "@std/assert";
import { forgeScene, openRequest, stopsWith } from "../support/forge.ts";
import { numbered } from "../support/landing.ts";
import { exits, test } from "../support/sandbox.ts";

const ODD_SUBJECT = `--force $(touch oops) "quoted" 'and' \\n é`;

test("the same command updates the same request, when a lane or the target has moved", (box) => {
  const { repo, a, origin, work, merge, pushes } = forgeScene(box, {
    check: `echo >> '${box.file("checks")}'; test ! -e bad`,
    propose: `echo >> '${box.file("proposals")}'; echo https://forge.example/o/r/pull/1`,
  });
  const { id, pullRequest } = openRequest(repo, "a");
  const { branch } = pullRequest;
  const again = () => {
    const json = openRequest(repo, "a");
    assertEquals([json.id, json.pullRequest], [id, pullRequest]);
  };
  again();
  assertEquals([pushes(), box.read("checks")], [1, "\n"]);

  a.commit({ bad: "x\n" });
  stopsWith("check-failed", repo, "land", "--pr", "a");
  assertEquals(pushes(), 1);
  a.commit({ bad: null, more: "x\n" });
  again();
  assertEquals(origin.tip(`${branch}^{tree}`), a.tip("HEAD^{tree}"));

  work("main", "echo x > other; git add other; git commit -qm other");
  exits(0, repo.json("update", "a"));
  again();
  assertEquals([origin.tip(`${branch}^1`), pushes(), box.read("proposals")], [origin.tip("main"), 3, "\n"]);
  merge(branch, "fast-forward");
  exits(0, repo.json("land", "--pr", "a"));
  assertEquals([repo.branches(), repo.has("more")], [["main"], true]);
});

test.quick("a reviewer's commits are never pushed over, nor deleted by abort", (box) => {
  const { repo, a, origin, work } = forgeScene(box);
  const { pullRequest: { branch } } = openRequest(repo, "a");
  work(branch, "echo x > fix; git add fix; git commit -qm fix");
  const theirs = origin.tip(branch);
  a.commit({ more: "x\n" });
  const { error } = stopsWith("request-changed", repo, "land", "--pr", "a");
  assertEquals(origin.tip(branch), theirs);
  a.sh(`${/git merge \w+/.exec(error.remedies[0])[0]} --no-edit`);
  openRequest(repo, "a");
  assertEquals([origin.show(branch, "fix"), origin.show(branch, "more")], ["x\n", "x\n"]);

  // This time the reviewer pushes after holdfast has looked.
  a.commit({ more: "y\n" });
  const late = origin.git("commit-tree", "-m", "late", "-p", branch, `${branch}^{tree}`);
  box.onGitCall('*" push "*', `git -C '${origin.path}' update-ref refs/heads/${branch} ${late}`);
  stopsWith("push-failed", repo, "land", "--pr", "a");
  assertMatch(exits(0, repo.json("abort")).json.warnings.join(), /someone else has pushed/);
  assertEquals(origin.tip(branch), late);
});

test.quick("abort deletes the branch that it pushed, and a deleted branch can be offered again", (box) => {
  const { repo, origin } = forgeScene(box);
  const { pullRequest: { branch } } = openRequest(repo, "a");
  origin.git("branch", "-D", branch);
  stopsWith("request-closed", repo, "resume");
  openRequest(repo, "a");
  assertEquals(origin.branches(), [branch, "main"]);
  assertEquals(exits(1, repo.json("land", "a", "--push")).json.error.code, "landing-open");
  assertEquals(exits(0, repo.json("abort")).json.outcome, "aborted");
  assertEquals([origin.branches(), repo.branches()], [["main"], ["a", "main"]]);
});

test("a resolution is not reused for a lane that has gone on", (box) => {
  const { repo, a, origin, work } = forgeScene(box);
  work("main", "sed 's/^line 2$/theirs/' shared > new; mv new shared; git commit -qam theirs");
  const resolve = ["--resolve", `printf '${numbered({ 2: "both" })}' > shared; git add shared`];
  const { pullRequest: { branch } } = openRequest(repo, "a", ...resolve);
  a.commit({ more: "x\n" });
  openRequest(repo, "a");
  assertEquals([origin.show(branch, "shared"), origin.show(branch, "more")], [
    numbered({ 2: "both" }),
    "x\n",
  ]);
});

test("propose gets users' text as text, and runs again only after it has failed", (box) => {
  const { repo, a } = forgeScene(box, {
    propose: `cd '${box.path}'; echo >> runs; test -e allowed || exit 4
      printf '%s\\n' "$HOLDFAST_BRANCH" "$HOLDFAST_TARGET" "$HOLDFAST_TITLE" | cat - "$HOLDFAST_BODY_FILE" > given
      echo Creating; echo https://forge.example/o/r/pull/3`,
  });
  a.git("commit", "--amend", "-qm", `${ODD_SUBJECT}\n\nWhy it is so.`);
  assertMatch(stopsWith("propose-failed", repo, "land", "--pr", "a").error.message, /exited with 4/);
  box.write({ allowed: "" });
  const { pullRequest: { branch, url } } = stopsWith("in-review", repo, "resume");
  stopsWith("in-review", repo, "resume");
  assertEquals([url, box.read("runs")], ["https://forge.example/o/r/pull/3", "\n\n"]);
  assertEquals(box.read("given").split("\n").slice(0, 4), [branch, "main", ODD_SUBJECT, "Why it is so."]);
});

test("a propose that was killed is not run again", (box) => {
  const { repo } = forgeScene(box, {
    propose: `echo >> '${box.file("runs")}'; echo https://forge.example/o/r/pull/3; kill -9 $(cat '${
      box.file("pid")
    }')`,
  });
  const killed = repo.run("/bin/sh", ["-c", `echo $$ > ../pid; exec '${box.binary}' land --pr a --yes`]);
  assertEquals(killed.signal, "SIGKILL");
  assertEquals([openRequest(repo, "a").pullRequest.url, box.read("runs")], [
    "https://forge.example/o/r/pull/3",
    "\n",
  ]);
});

test("GitLab is asked by push options, and gets the title and description only once", (box) => {
  const url = "https://gitlab.example/o/r/-/merge_requests/5";
  const { repo, a, options } = forgeScene(
    box,
    { forge: "gitlab" },
    `echo 'View merge request:'; echo '  ${url}'`,
  );
  a.git("commit", "--amend", "-qm", `${ODD_SUBJECT}\n\n/merge`);
  const { id, pullRequest } = openRequest(repo, "a");
  const subject = ODD_SUBJECT.replace("\\n", "&#92;n");
  assertEquals([pullRequest.url, ...options()], [
    url,
    "merge_request.create",
    "merge_request.target=main",
    `merge_request.title=${ODD_SUBJECT}`,
    `merge_request.description=&#47;merge\\n\\nLane a:\\n- ${subject}\\n\\nOpened by holdfast, as landing ${id}.`,
  ]);
  a.commit({ more: "x\n" });
  openRequest(repo, "a");
  assertEquals(options(), ["merge_request.create", "merge_request.target=main"]);
});

test("Gitea is asked by a push to refs/for/, with a title and a body for many lanes", (box) => {
  const { repo, origin, options } = forgeScene(
    box,
    { forge: "gitea" },
    "echo https://gitea.example/o/r/pulls/2",
  );
  repo.lane("b", { b: "x\n" });
  const { id, pullRequest } = openRequest(repo, "a", "b");
  const body = `Lane a:\n- work of a\n\nLane b:\n- work of b\n\nOpened by holdfast, as landing ${id}.`;
  assertEquals(options(), [`topic=holdfast/${id}`, "title=Land a, b", `description={base64}${btoa(body)}`]);
  assertEquals([pullRequest.url, origin.branches()], ["https://gitea.example/o/r/pulls/2", ["main"]]);
  assert(origin.files("refs/for/main").includes("b"));
});

test("without propose, GitHub's link opens the request, and init proposes gh", (box) => {
  const repo = box.repo("plain");
  repo.git("remote", "add", "origin", "git@github.com:o/r.git");
  assertMatch(
    repo.json("init", "--dry-run").json.text,
    /\n {2}"forge": "github",\n.*\n {2}"propose": "gh pr create /,
  );

  repo.git("remote", "set-url", "origin", "ssh://git@gitlab.example:2222/o/r");
  assertEquals(repo.json("init", "--dry-run").json.text.match(/"(forge|propose)": .*"/g), [
    '"forge": "gitlab"',
  ]);

  const scene = forgeScene(box);
  const url = "https://me:secret@github.com/o/r.git";
  scene.repo.git("remote", "set-url", "origin", url);
  scene.repo.git("config", `url.${scene.origin.path}.insteadOf`, url);
  const { id, pullRequest } = openRequest(scene.repo, "a");
  assertEquals(
    pullRequest.url,
    `https://github.com/o/r/compare/main...holdfast/${id}?quick_pull=1&title=work+of+a` +
      `&body=Lane+a%3A%0A-+work+of+a%0A%0AOpened+by+holdfast%2C+as+landing+${id}.`,
  );
  scene.repo.lane("long", { long: "x\n" }).git("commit", "--amend", "-qm", `long\n\n${"😀".repeat(9000)}`);
  const { url: long } = openRequest(scene.repo, "long").pullRequest;
  assert(long.length < 2000 && long.includes("title=long"), long);
  assertEquals(JSON.parse(scene.repo.read(`.git/holdfast/landings/open/${id}.json`)).format, 2);
});

test("a rejected push, a failed check, a dry run and wrong flags leave nothing", (box) => {
  const { repo, origin } = forgeScene(box);
  origin.script("hooks/pre-receive", "echo 'no branches today'; exit 1");
  assertMatch(exits(1, repo.json("land", "--pr", "a")).json.error.message, /no branches today/);
  repo.script(".git/hooks/pre-push", "echo 'not from here'; exit 1");
  assertMatch(exits(1, repo.json("land", "--pr", "a")).json.error.message, /not from here/);
  exits(1, repo.json("land", "--pr", "a", "--check", "false"));
  box.unchangedBy(() => exits(0, repo.json("land", "--pr", "a", "--dry-run")));
  exits(2, repo.json("land", "--pr", "--push", "a"));
  assertEquals([repo.json("log").json.landings, origin.branches()], [[], ["main"]]);
});

test("lanes can join and leave a request, --all passes them over, and status names the update", (box) => {
  const { repo, a, origin } = forgeScene(box, { push: "pr" });
  for (const name of ["b", "c"]) repo.lane(name, { [name]: "x\n" });
  const { id, pullRequest: { branch } } = openRequest(repo, "a");
  assertEquals(openRequest(repo, "a", "b").id, id);
  const other = openRequest(repo, "--all");
  assertEquals(other.lanes.map(({ name }) => name), ["c"]);

  a.commit({ more: "x\n" });
  assertEquals(a.json("status").json.next.action, "holdfast land --pr a b --yes");
  assertEquals(exits(1, a.json("land")).json.error.remedies[0], "holdfast land --pr a b --target main --yes");
  assertEquals(openRequest(repo, "a", "--exclude", "b").id, id);
  assertEquals(origin.files(branch), ["holdfast.jsonc", "more", "of-a", "shared"]);
});

test("a detached landing opens its request, and one that cannot reach the remote stays open", (box) => {
  const { repo, origin } = forgeScene(box);
  const { id } = stopsWith("running", repo, "land", "--pr", "a", "--detach");
  const { pullRequest } = stopsWith("in-review", repo, "resume");
  assertEquals(origin.branches(), [pullRequest.branch, "main"]);
  box.sh("mv origin.git away.git");
  stopsWith("fetch-failed", repo, "wait", id);
  assertMatch(exits(0, repo.json("abort")).json.warnings.join(), /was not withdrawn/);
});

test("a push whose answer was lost is settled by looking at the remote", (box) => {
  const { repo, origin } = forgeScene(box);
  const hasFailed = box.onGitCall('*" push "*', ":", "after");
  box.write({ "tools/bin/git": box.read("tools/bin/git").replace("exit $code", "exit 128") });
  const { pullRequest } = openRequest(repo, "a");
  assertEquals([hasFailed(), origin.branches()], [true, [pullRequest.branch, "main"]]);
});

test("on an unnamed forge, the link that opens a request gives way to the request's own", (box) => {
  const page = "https://code.example/o/r/pulls";
  const { repo, origin } = forgeScene(box, {}, `echo "${page}/new/$(sed 's|.*refs/heads/||' pushes)"`);
  const { pullRequest: { branch, url } } = openRequest(repo, "a");
  assertEquals(url, `${page}/new/${branch}`);
  origin.git("update-ref", "refs/pull/4/head", branch);
  assertEquals(stopsWith("in-review", repo, "resume").pullRequest.url, `${page}/4`);
});
