// Each shell is given a line and a Tab, and the words that it would then run are compared.
import { assert, assertEquals } from "@std/assert";
import { COMMANDS } from "../support/commands.ts";
import { exits, test } from "../support/sandbox.ts";
import { install, testWith } from "../support/tools.ts";

const ODD_BRANCH = "odd$(touch${IFS}ran);'é=x";

function scene(sandbox) {
  install(sandbox);
  sandbox.env.LC_ALL = Deno.build.os === "darwin" ? "en_US.UTF-8" : "C.UTF-8";
  const repo = sandbox.repo("repo", { "pages/one.html": "", "paper.txt": "" });
  repo.lane("gone", { "gone.txt": "gone\n" });
  const { id } = exits(0, repo.json("land", "gone")).json;
  for (const name of ["agent/login", ODD_BRANCH]) repo.git("branch", name);
  sandbox.repo("other repo").git("branch", "elsewhere");
  const cases = [
    ["lan", ["land"]],
    ["mission mo", ["mission", "move"]],
    ["land --skip-f", ["land", "--skip-failing"]],
    ["land ag", ["land", "agent/login"]],
    ["land --keep main agent/l", ["land", "--keep", "main", "agent/login"]],
    ["land --strategy sq", ["land", "--strategy", "squash"]],
    ["land --target=ma", ["land", "--target=main"]],
    ["land od", ["land", ODD_BRANCH]],
    ["land 'ag", ["land", "agent/login"]],
    ["-C '../other repo' verify el", ["-C", "../other repo", "verify", "elsewhere"]],
    [`undo ${id.slice(0, 2)}`, ["undo", id]],
    ["start x --path pa", ["start", "x", "--path", "pages"]],
    ["mission board --html pap", ["mission", "board", "--html", "paper.txt"]],
    ["land --check pap", ["land", "--check", "pap"]],
    ["-C / land ag", ["-C", "/", "land", "ag"]],
  ];
  return { repo, cases };
}

/** In the shell, `holdfast` only records its words. The completion calls the real one, by `command`. */
const RECORDER = `holdfast() { printf '%s|' "$@" >>"$HOME/typed"; echo >>"$HOME/typed"; }`;

function assertTyped(sandbox, repo, cases) {
  const lines = sandbox.read("home/typed").trimEnd().split("\n");
  const typed = lines.map((line) => line.replace(/\/?\|$/, "").split("|"));
  assertEquals(typed, cases.map(([, words]) => words));
  assert(!repo.has("ran"));
}

testWith(["bash", "zsh"], "bash completes commands, flags, branches, ids and paths", (sandbox) => {
  const { repo, cases } = scene(sandbox);
  cases.push(["land 'od", ["land", ODD_BRANCH]], ['land "od', ["land", ODD_BRANCH]]);
  typeInto(repo, "bash --norc -i", 'eval "$(holdfast completions bash)"', cases);
  assertTyped(sandbox, repo, cases);
});

for (
  const [how, setup] of [
    ["by eval", 'autoload -U compinit; compinit -u -D; eval "$(holdfast completions zsh)"'],
    ["from fpath", "holdfast completions zsh >~/_holdfast; fpath+=(~); autoload -U compinit; compinit -u -D"],
  ]
) {
  testWith(["zsh"], `zsh completes commands, flags, branches, ids and paths, ${how}`, (sandbox) => {
    const { repo, cases } = scene(sandbox);
    typeInto(repo, "zsh -f -i", setup, cases);
    assertTyped(sandbox, repo, cases);
  });
}

/** Types into a shell on a terminal, which zsh provides. Each line waits for the prompt before it. */
function typeInto(repo, shell, setup, cases) {
  const lines = [`PS1='READY''>'; ${setup}; ${RECORDER}`, ...cases.map(([line]) => `holdfast ${line}\t`)];
  const driver = `zmodload zsh/zpty; zpty shell ${shell}
    for line; do zpty -w shell "$line"; zpty -r shell seen $'*\\n*READY>*' || exit 1; done; zpty -d shell`;
  exits(
    0,
    repo.run("zsh", ["-f", "-c", driver, "zsh", ...lines], { env: { TERM: "xterm", COLUMNS: "500" } }),
  );
}

testWith(["fish"], "fish completes commands, flags, branches, ids and paths", (sandbox) => {
  const { repo, cases } = scene(sandbox);
  const script = 'holdfast completions fish | source; for line in $argv; complete -C "$line"; echo "|"; end';
  const lines = cases.map(([line]) => `holdfast ${line}`);
  const { stdout, stderr } = exits(0, repo.run("fish", ["--no-config", "-c", script, ...lines]));
  const offered = stdout.split("|\n").slice(0, -1).map((offer) => offer.replace(/\/?(\t.*)?\n/g, " ").trim());
  const expected = cases.map(([line, words]) => line.endsWith(` ${words.at(-1)}`) ? "" : words.at(-1));
  assertEquals([offered, stderr], [expected, ""]);
});

test("every command and every flag is offered", (sandbox) => {
  const offered = (...words) =>
    exits(0, sandbox.holdfast("--json", "completions", "fish", "--", ...words)).json.candidates
      .map(({ word }) => word);
  assertEquals(offered(""), [...new Set(COMMANDS.map(({ name }) => name.split(" ")[0]))]);
  for (const { name, flags } of COMMANDS) {
    const words = offered(...name.split(" "), "-");
    assertEquals(words.slice(0, flags.length + 1), [...flags.map((flag) => `--${flag.name}`), "--directory"]);
  }
});

test("landed and detached lanes, the remote's branches, missions and their packages are offered", (sandbox) => {
  const repo = sandbox.repo();
  repo.lane("gone", { "gone.txt": "gone\n" });
  const { id } = exits(0, repo.json("land", "gone")).json;
  repo.git("worktree", "add", "--quiet", "--detach", "../codex");
  repo.git("update-ref", "refs/remotes/upstream/next", "main");
  const [one, two] = ["one", "two"].map((name) => exits(0, repo.json("mission", "new", name)).json);
  repo.write({ [`${two.folder}/tasks/WP02-more.md`]: "---\nwork_package_id: WP02\ntitle: More\n---\n" });
  const offers = {
    [`wait ${id[0]}`]: [id],
    [`undo ${id} --lane `]: ["gone"],
    "log gon": ["gone"],
    "drop /": [sandbox.file("codex")],
    "path /": [sandbox.file("codex")],
    "verify --target up": ["upstream/next"],
    "land --mission ": [one.mission, two.mission],
    "mission close --mission t": [two.mission],
    "mission show --mission one ": ["WP01"],
    "mission drop --mission=two ": ["WP01", "WP02"],
    // Several missions are open, and none is named.
    "mission next ": [],
  };
  for (const [line, words] of Object.entries(offers)) {
    const { json, stderr } = exits(0, repo.json("completions", "fish", "--", ...line.split(" ")));
    assertEquals([json.candidates.map(({ word }) => word), stderr], [words, ""], line);
  }
});
