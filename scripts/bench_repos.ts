// The benchmark's repositories. Each comes with a script that puts it back as it was built.
import { dirname, join } from "node:path";

const FILES_A_FOLDER = 100;
const COMMITS_A_LANE = 3;
const FILES_A_COMMIT = 5;
const PERSON = "Bench <bench@example.com>";
const FORK_TIME = 1_700_000_000;

export interface Shape {
  lanes: number;
  folders: number;
  /**
   * `own`: each commit edits five files in one folder. `scattered`: in five folders. `shared`: as `own`,
   * but every fifth lane edits a line of its own in three files that those lanes have in common.
   */
  layout: "own" | "scattered" | "shared";
  /** Commits of the target below the one that the lanes forked from. */
  older: number;
  /** Commits of the target since the lanes forked. */
  newer: number;
  hasWorktrees: boolean;
  /** Lines in each file. */
  lines: number;
}

const USUAL: Shape = {
  lanes: 50,
  folders: 200,
  layout: "own",
  older: 0,
  newer: 0,
  hasWorktrees: false,
  lines: 40,
};
const TINY: Shape = { ...USUAL, lanes: 1, folders: 3 };

export const SHAPES = {
  usual: USUAL,
  scattered: { ...USUAL, layout: "scattered" },
  shared: { ...USUAL, layout: "shared" },
  worktrees: { ...USUAL, lanes: 20, folders: 50, hasWorktrees: true },
  smallWorktrees: { ...USUAL, lanes: 20, folders: 10, hasWorktrees: true },
  single: { ...USUAL, lanes: 1 },
  oneLine: { ...USUAL, lanes: 1, lines: 1 },
  hundred: { ...USUAL, lanes: 100 },
  thousand: { ...USUAL, lanes: 1000 },
  moved: { ...USUAL, newer: 500 },
  long: { ...USUAL, older: 99_499, newer: 500 },
  tiny: TINY,
  // These rows add their own files and commits, so each has a repository to itself.
  missions: TINY,
  derive: TINY,
  run: TINY,
  fewStale: TINY,
  manyStale: TINY,
  merged: TINY,
  old: { ...TINY, folders: 10, older: 30_000 },
  noPast: TINY,
  longPast: TINY,
  idle: TINY,
  lowStack: { ...TINY, lanes: 0, folders: 1 },
  highStack: { ...TINY, lanes: 0, folders: 1 },
} satisfies Record<string, Shape>;

/** The settings of one run of the benchmark. */
export interface Bench {
  binary: string;
  runs: number;
  hasJj: boolean;
  /** Whether to time the `git merge` loop and the octopus merge too. */
  withSlowPeers: boolean;
  /** A real repository, for the row that runs a real check. */
  project?: string;
  /** Builds the repository on first use. */
  repo(shape: keyof typeof SHAPES): BenchRepo;
}

/** A part of the benchmark that can be chosen by name. */
export interface Row {
  title: string;
  run(bench: Bench): void;
}

interface Edit {
  path: string;
  line: number;
}

const pathOf = (folder: number, file: number): string => `folder${folder}/file${file}.txt`;

function editsOf({ folders, layout, lines }: Shape, lane: number, commit: number): Edit[] {
  const turn = lane * COMMITS_A_LANE + commit;
  return Array.from({ length: FILES_A_COMMIT }, (_, at): Edit => {
    if (layout === "shared" && lane % 5 === 0 && at === 0) {
      return { path: pathOf(commit, FILES_A_FOLDER - 1), line: lane / 5 * 4 };
    }
    const serial = turn * FILES_A_COMMIT + at;
    const path = layout === "scattered"
      ? pathOf(serial % folders, Math.floor(serial / folders))
      : pathOf(turn % folders, Math.floor(turn / folders) * FILES_A_COMMIT + at);
    return { path, line: Math.floor(lines / 2) };
  });
}

/** The edit of one of the target's own commits, in a file that no lane changes. */
function targetEditOf({ folders }: Shape, commit: number): Edit {
  return { path: pathOf(commit % folders, FILES_A_FOLDER - 2 - Math.floor(commit / folders)), line: 0 };
}

const times = <T>(length: number, make: (at: number) => T): T[] =>
  Array.from({ length }, (_, at) => make(at));

function fileCommand(shape: Shape, path: string, editedLines: number[] = []): string {
  const lines = times(shape.lines, (at) => `${editedLines.includes(at) ? "edited" : "line"} ${at}`);
  return `M 100644 inline ${path}\ndata <<END\n${lines.join(` of ${path}\n`)}\nEND\n`;
}

function editCommands(shape: Shape, edits: Edit[]): string[] {
  return [...Map.groupBy(edits, ({ path }) => path)].map(([path, own]) =>
    fileCommand(shape, path, own.map(({ line }) => line))
  );
}

export function commitCommand(branch: string, time: number, commands: string[], mark = ""): string {
  return `commit refs/heads/${branch}\n${mark}committer ${PERSON} ${FORK_TIME + time} +0000\n` +
    `data <<END\nWork on ${branch} at ${time}\nEND\n${commands.join("")}\n`;
}

export class BenchRepo {
  readonly path: string;
  readonly lanes: string[];
  /** The tree that every contender must reach. It is computed from the edits, without any merge. */
  finalTree = "";
  private readonly env: Record<string, string>;

  constructor(readonly folder: string, readonly shape: Shape) {
    this.path = join(folder, "repo");
    this.lanes = times(shape.lanes, (at) => `lane-${String(at).padStart(4, "0")}`);
    this.env = {
      PATH: Deno.env.get("PATH") ?? "",
      HOME: join(folder, "home"),
      GIT_CONFIG_NOSYSTEM: "1",
      LC_ALL: "C",
      JJ_USER: "Bench",
      JJ_EMAIL: "bench@example.com",
    };
  }

  /** Runs a program in the checkout, in a sealed environment. */
  run([program = "", ...args]: string[]): { stdout: string; stderr: string } {
    const options = { args, cwd: this.path, clearEnv: true, env: this.env };
    const output = new Deno.Command(program, options).outputSync();
    const [stdout = "", stderr = ""] = [output.stdout, output.stderr].map((b) => new TextDecoder().decode(b));
    if (!output.success) throw new Error(`${program} ${args.slice(0, 3).join(" ")}:\n${stderr}${stdout}`);
    return { stdout, stderr };
  }

  sh(script: string): string {
    return this.run(["sh", "-ec", script]).stdout.trim();
  }

  reset(): void {
    this.run(["sh", "../reset.sh"]);
  }

  /** Imports the commit that has `finalTree`, as the branch `finished`. */
  importFinished(): void {
    this.sh("git fast-import --quiet <../finished.stream");
  }

  build(): this {
    Deno.mkdirSync(this.path, { recursive: true });
    this.write(
      "home/.gitconfig",
      "[user]\nname = Bench\nemail = bench@example.com\n[gc]\nauto = 0\n[maintenance]\nauto = false\n",
    );
    this.write("history.stream", this.historyStream());
    this.write("finished.stream", this.finishedStream());
    this.sh(`git init --quiet --template= --initial-branch=main
      git fast-import --quiet <../history.stream; rm ../history.stream
      git reset --quiet --hard`);
    this.writeReflogs();
    this.sh("cp -Rp .git ../pristine.git");
    this.importFinished();
    this.finalTree = this.sh("git rev-parse finished^{tree}");
    const exports = Object.entries(this.env).map(([name, value]) =>
      `export ${name}='${value.replaceAll("'", "'\\''")}'\n`
    );
    this.write("env.sh", exports.join(""));
    this.write("reset.sh", this.resetScript());
    return this;
  }

  /** Writes a file under the folder that holds the checkout, `repo`. */
  write(name: string, text: string): void {
    Deno.mkdirSync(dirname(join(this.folder, name)), { recursive: true });
    Deno.writeTextFileSync(join(this.folder, name), text);
  }

  private historyStream(): string {
    const { shape } = this;
    const files = times(shape.folders, (folder) => times(FILES_A_FOLDER, (at) => pathOf(folder, at))).flat();
    const note = (at: number): string => `M 100644 inline notes.txt\ndata <<END\n${at}\nEND\n`;
    return [
      ...times(shape.older, (at) => commitCommand("main", at - shape.older, [note(at)])),
      commitCommand(
        "main",
        0,
        ["deleteall\n", ...files.map((path) => fileCommand(shape, path))],
        "mark :1\n",
      ),
      ...this.lanes.flatMap((name, lane) =>
        times(
          COMMITS_A_LANE,
          (at) =>
            commitCommand(name, at + 1, [
              at === 0 ? "from :1\n" : "",
              ...editCommands(shape, editsOf(shape, lane, at)),
            ]),
        )
      ),
      ...times(
        shape.newer,
        (at) => commitCommand("main", at + 1, editCommands(shape, [targetEditOf(shape, at)])),
      ),
    ].join("");
  }

  private finishedStream(): string {
    const { shape } = this;
    const edits = times(shape.lanes, (lane) => times(COMMITS_A_LANE, (at) => editsOf(shape, lane, at)));
    const commands = ["from refs/heads/main^0\n", ...editCommands(shape, edits.flat(2))];
    return commitCommand("finished", shape.newer + COMMITS_A_LANE + 1, commands);
  }

  /** Writes the lanes' reflogs as `git branch` and `git commit` would have left them. */
  private writeReflogs(): void {
    const revisions = this.lanes.flatMap((name) =>
      times(COMMITS_A_LANE + 1, (at) => `${name}~${COMMITS_A_LANE - at}`)
    );
    const oids = this.run(["git", "rev-parse", ...revisions]).stdout.trim().split("\n");
    for (const name of this.lanes) {
      const own = oids.splice(0, COMMITS_A_LANE + 1);
      const entries = own.map((oid, at) => {
        const action = at === 0 ? "branch: Created from main" : `commit: Work on ${name} at ${at}`;
        return `${own[at - 1] ?? "0".repeat(oid.length)} ${oid} ${PERSON} ${
          FORK_TIME + at
        } +0000\t${action}\n`;
      });
      this.write(`repo/.git/logs/refs/heads/${name}`, entries.join(""));
    }
  }

  private resetScript(): string {
    const withWorktrees = this.shape.hasWorktrees ? this.lanes.join(" ") : "";
    return `# Puts the repository back as it was built. To work in its sealed environment, source env.sh.
set -e
cd "$(dirname "$0")"
. ./env.sh
unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE
rm -rf repo/.git repo/.jj lanes
cp -Rp pristine.git repo/.git
git -C repo reset --quiet --hard
lanes='${withWorktrees}'
for lane in $lanes; do git -C repo worktree add --quiet "../lanes/$lane" "$lane"; done
# git reads again every file that is not a whole second older than its index.
sleep 1
git -C repo update-index --refresh --force-write-index
for lane in $lanes; do git -C "lanes/$lane" update-index --refresh --force-write-index; done
cp -p repo/.git/index pristine.git/index
sync
`;
  }
}
