// Pull requests on a real Gitea whose main is protected. `deno task test:forge` runs this file.
import { assert, assertEquals, assertMatch } from "@std/assert";
import { openRequest, stopsWith } from "../support/forge.ts";
import { eventually, PASSWORD, USER, withGitea } from "../support/gitea.ts";
import { killedAt, numbered } from "../support/landing.ts";
import { exits, Sandbox } from "../support/sandbox.ts";

/** Each of Gitea's merge styles, with one of holdfast's strategies. */
const STYLES = {
  merge: "squash",
  rebase: "merge",
  "rebase-merge": "rebase",
  squash: "merge",
  "fast-forward-only": "merge",
};

async function scenes(t, box, { address, api }) {
  const path = `/repos/${USER}/project`;
  const page = `${address}/${USER}/project`;
  const call = async (...request) => {
    const { ok, text, json } = await api(...request);
    assert(ok, text);
    return json;
  };
  const login = (password) => `${page.replace("://", `://${USER}:${password}@`)}.git`;
  const requestAt = (url) => call("GET", `${path}/pulls/${url.split("/").at(-1)}`);
  const merge = async (number, style) => {
    await eventually(`request ${number} to be merged`, async () => {
      const { ok, text } = await api("POST", `${path}/pulls/${number}/merge`, { Do: style });
      assert(ok || /try again later/i.test(text), text);
      return ok;
    });
  };
  const remoteMain = () => repo.git("ls-remote", "origin", "refs/heads/main").split("\t")[0];

  await call("POST", "/user/repos", { name: "project", default_branch: "main", private: true });
  const repo = box.repo("repo", {
    shared: numbered(),
    "holdfast.jsonc": '{ "push": "pr", "forge": "gitea" }',
  });
  repo.git("remote", "add", "origin", login(PASSWORD));
  repo.git("push", "-q", "-u", "origin", "main");
  // Gitea records a push in the background, and takes no request until it has.
  await eventually("the first push to be recorded", async () => !(await call("GET", path)).empty);
  await call("PATCH", path, { has_pull_requests: true, allow_fast_forward_only_merge: true });
  await call("POST", `${path}/branch_protections`, { rule_name: "main", enable_push: false });

  await t.step("a push to the protected main is refused in the server's words", () => {
    const before = repo.tip("main");
    repo.branch("direct", { direct: "x\n" });
    const { json } = exits(1, repo.json("land", "direct", "--push"));
    assertMatch(json.error.message, /protected branch/);
    assertEquals([repo.tip("main"), remoteMain()], [before, before]);
  });

  await t.step("wrong credentials are named as such, and never shown", () => {
    repo.git("remote", "set-url", "origin", login("wrong-password"));
    const { stdout, stderr, json } = exits(1, repo.json("land", "direct", "--verbose"));
    repo.git("remote", "set-url", "origin", login(PASSWORD));
    assertMatch(json.error.message, /login/);
    assert(!`${stdout}${stderr}`.includes("wrong-password"));
  });

  for (const [at, [style, strategy]] of Object.entries(STYLES).entries()) {
    await t.step(`two lanes by ${strategy}, merged by ${style}`, async () => {
      const lanes = [`a-${style}`, `b-${style}`];
      const lines = repo.read("shared");
      repo.lane(lanes[0], { shared: lines.replace(`line ${at + 1}\n`, `${lanes[0]}\n`) });
      repo.lane(lanes[1], { shared: lines.replace(`line ${at + 12}\n`, `${lanes[1]}\n`), [style]: "x\n" });
      const { pullRequest: { url } } = openRequest(repo, ...lanes, "--strategy", strategy);
      const { number, title, body, html_url } = await requestAt(url);
      assertEquals([url, title], [html_url, `Land ${lanes.join(", ")}`]);
      assert(body.startsWith(`Lane ${lanes[0]}:\n- work of ${lanes[0]}\n`), body);
      await merge(number, style);
      exits(0, repo.json("resume"));
      assertEquals([repo.branches(), repo.tip("main"), repo.status()], [
        ["direct", "main"],
        remoteMain(),
        "",
      ]);
      assert(lanes.every((lane) => repo.read("shared").includes(lane)));
    });
  }

  await t.step(
    "a request whose answer was lost is found again, and updated when its lane goes on",
    async () => {
      const lane = repo.lane("slow", { slow: "1\n" });
      const subject = '{base64} a=b "é" $(x)';
      lane.git("commit", "--amend", "-qm", `${subject}\n\n${"語".repeat(20_000)}`);
      killedAt(repo, '*" push "*', "after", "land", "slow");
      const { pullRequest } = stopsWith("in-review", repo, "resume");
      lane.commit({ slow: "2\n" });
      assertEquals(openRequest(repo, "slow").pullRequest, pullRequest);
      const open = await call("GET", `${path}/pulls?state=open`);
      assertEquals(open.map(({ html_url, title }) => [html_url, title]), [[pullRequest.url, subject]]);
      assertMatch(open[0].body, /^語{10000}…/);
      await merge(open[0].number, "squash");
      exits(0, repo.json("wait"));
      assertEquals([repo.read("slow"), lane.has()], ["2\n", false]);
      assertEquals(repo.run("grep", ["-rl", PASSWORD, ".git/holdfast"]).stdout, "");
    },
  );

  await t.step("a branch and a propose command open a request too", async () => {
    const script = box.script(
      "propose",
      `curl -sf -u ${USER}:${PASSWORD} -H content-type:application/json ${address}/api/v1${path}/pulls \\
        -d '{"title": "By propose", "head": "'$HOLDFAST_BRANCH'", "base": "'$HOLDFAST_TARGET'"}' |
        grep -o 'http[^"]*/project/pulls/[0-9]*' | head -n 1`,
    );
    repo.commit({ "holdfast.jsonc": JSON.stringify({ propose: script }) });
    const { number } = await requestAt(openRequest(repo, "direct").pullRequest.url);
    await merge(number, "merge");
    exits(0, repo.json("resume"));
    assertEquals([repo.branches(), repo.git("ls-remote", "--heads", "origin", "holdfast/*")], [["main"], ""]);
  });
}

Deno.test("pull requests on Gitea", async (t) => {
  const box = new Sandbox();
  try {
    await withGitea((gitea) => scenes(t, box, gitea));
  } finally {
    box.dispose();
  }
});
