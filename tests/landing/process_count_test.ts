// More lanes must not mean more git processes, as long as they touch different lines.
import { assert, assertEquals } from "@std/assert";
import { BINARY, exits, STRATEGIES, test } from "../support/sandbox.ts";

const FEW = 5;
const MANY = 40;

const listWith = (edited) =>
  Array.from({ length: 2 * MANY + 2 }, (_, at) => `${at === edited ? "edited" : "line"} ${at}\n`).join("");

/**
 * Lanes with an upstream and three commits that edit, add and delete files of their own, on a target that has
 * moved since. With `isSharing`, each of them and the target also edit a line of one list.
 */
function repoWithLanes(sandbox, count, isSharing) {
  const numbers = Array.from({ length: count }, (_, at) => at);
  const files = numbers.flatMap((at) => [[`src/edited${at}`, "old\n"], [`docs/gone${at}`, `gone ${at}\n`]]);
  const repo = sandbox.repo(`repo-${count}`, {
    ...Object.fromEntries(files),
    "docs/stays": "stays\n",
    list: listWith(),
  });
  const fork = repo.tip("main");
  const stream = numbers.flatMap((at) =>
    [
      `from ${fork}\nM 100644 inline src/edited${at}\ndata <<END\nnew ${at}\nEND`,
      `M 100644 inline new${at % 3}/added${at}\ndata <<END\nadded ${at}\nEND`,
      `D docs/gone${at}${isSharing ? `\nM 100644 inline list\ndata <<END\n${listWith(2 * at)}END` : ""}`,
    ].map((change) =>
      `commit refs/heads/lane-${at}\ncommitter Test <test@example.com> 1700000000 +0000\ndata 4\nwork\n${change}\n\n`
    )
  );
  sandbox.write({ "tmp/stream": stream.join("") });
  repo.sh("git fast-import --quiet <../tmp/stream");
  repo.commit({ "moved": "on\n", list: listWith(isSharing ? 2 * MANY : undefined) });
  const upstreams = numbers.map((at) =>
    `[branch "lane-${at}"]\n\tremote = origin\n\tmerge = refs/heads/lane-${at}\n`
  );
  repo.write({ ".git/config": repo.read(".git/config") + upstreams.join("") });
  return repo;
}

/** The git commands that ran, as git itself logs them, in name order. */
function gitCommands(repo, code, ...args) {
  const { sandbox } = repo;
  sandbox.write({ "tmp/trace": "" });
  sandbox.git("config", "--global", "trace2.normalTarget", sandbox.file("tmp/trace"));
  exits(code, repo.run(BINARY, [...args, "lane-*", "--yes"]));
  const commands = sandbox.read("tmp/trace").match(/(?<= cmd_name )\S+/g) ?? [];
  sandbox.git("config", "--global", "--unset", "trace2.normalTarget");
  assert(commands.length > 2, "git logged next to nothing");
  // fast-import hands a small pack to a child of its own.
  return commands.filter((name) => name !== "unpack-objects").sort();
}

for (const [strategy, isSharing] of STRATEGIES.flatMap((name) => [[name, false], [name, true]])) {
  const lanes = isSharing ? "lanes that share a file" : "lanes";
  test(`${FEW} and ${MANY} ${lanes} take the same git processes to verify and to land by ${strategy}`, (sandbox) => {
    const [few, many] = [FEW, MANY].map((count) => {
      const repo = repoWithLanes(sandbox, count, isSharing);
      const commands = {
        verifyBefore: gitCommands(repo, 1, "verify"),
        land: gitCommands(repo, 0, "land", "--strategy", strategy),
        verifyAfter: gitCommands(repo, 0, "verify"),
      };
      assertEquals(repo.branches(), ["main"]);
      assertEquals(repo.files("main").filter((path) => path.includes("added")).length, count);
      assertEquals(repo.show("main", "list").split("edited").length - 1, isSharing ? count + 1 : 0);
      assert(!repo.read(".git/config").includes("lane-"));
      return commands;
    });
    assertEquals(many, few);
  });
}
