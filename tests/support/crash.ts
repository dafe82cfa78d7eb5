// Kills the real CLI at chosen points. The product has no hook for this: the kills come from a shim
// in front of real git, from strace, and from timers.
import { assert } from "@std/assert";
import fs from "node:fs";
import { BINARY, exits, REAL_GIT, test } from "./sandbox.ts";
import { needs } from "./tools.ts";

/** Without it, a seeded sample of each kind of kill is tried. With it, every point, or a larger sample; with `all`, every point. */
export const TORTURE = Deno.env.has("HOLDFAST_TORTURE");
const SEED = Number(Deno.env.get("HOLDFAST_SEED") ?? 1);
const HAS_STRACE = Deno.build.os === "linux" && !needs("strace").ignore;

/** The git calls that write something that a user can see. */
const WRITES =
  /\b(update-ref|read-tree|checkout-index|worktree (add|unlock)|config --local|merge --no|push|fetch)\b/;
const SYSCALLS = ["/^rename", "/^unlink", "write"];

export function seeded(text) {
  let state = [...`${SEED}${text}`].reduce(
    (hash, letter) => Math.imul(hash ^ letter.charCodeAt(0), 16777619),
    2166136261,
  );
  return () => {
    state = Math.imul(state ^ (state >>> 15), 2246822519) + 1013904223 | 0;
    return (state >>> 8) / 2 ** 24;
  };
}

/** What the shim runs in place of a git call, to kill holdfast before or after that call. */
export const KILL = { before: "kill -9 $PPID $$", after: `'${REAL_GIT}' "$@"; kill -9 $PPID $$` };

/**
 * A shim that numbers the git calls, and runs `action` in place of call `number`. Returns a function that
 * lists the calls so far.
 */
export function installShim(box, number = 0, action = ":") {
  // The shim of a killed run may still be running, so each gets a new file and a new folder.
  const calls = box.file(`tools/calls-${crypto.randomUUID()}`);
  fs.mkdirSync(calls, { recursive: true });
  removeShim(box);
  box.script(
    "tools/bin/git",
    `[ -z "$INSIDE_SHIM" ] || exec '${REAL_GIT}' "$@"; export INSIDE_SHIM=1
    set -C; n=1; until { echo "$*" > '${calls}'/$n; } 2>/dev/null; do n=$((n + 1)); done
    if [ $n = ${number} ]; then ${action}; fi
    exec '${REAL_GIT}' "$@"`,
  );
  return () =>
    fs.readdirSync(calls).map(Number).sort((a, b) => a - b).map((n) =>
      fs.readFileSync(`${calls}/${n}`, "utf8")
    );
}

export function removeShim(box) {
  fs.rmSync(box.file("tools/bin/git"), { force: true });
}

/** Runs holdfast, and kills it after a delay unless it has ended. What is asserted must hold for any delay. */
export async function runKilledAfter(folder, args, milliseconds) {
  const { child, done } = folder.spawn(BINARY, args);
  const timer = setTimeout(() => {
    try {
      child.kill("SIGKILL");
    } catch (error) {
      // The child can end just before its status arrives.
      if (!/already terminated/.test(error.message)) throw error;
    }
  }, milliseconds);
  await child.status;
  clearTimeout(timer);
  return await done;
}

const traced = (
  syscall,
  when,
) => [
  "strace",
  "-o",
  "/dev/null",
  "-e",
  `trace=${syscall}`,
  "-e",
  `inject=${syscall}:signal=KILL:when=${when}`,
];

/** Series of kills. In a series that `ends`, the first point that kills nothing is past the last one. */
function killSeries(box, folder, args, calls, milliseconds, random) {
  const atCall = (number, action) => () => {
    installShim(box, number, action);
    return folder.spawn(BINARY, args).done;
  };
  const upTo = (amount, make) => Array.from({ length: amount }, (_, at) => make(at + 1));
  const series = [
    { kind: "before a git call", points: upTo(calls.length, (n) => [`${n}`, atCall(n, KILL.before)]) },
    {
      kind: "after a git call",
      points: upTo(calls.length, (n) => [`${n}`, atCall(n, KILL.after)]),
    },
    {
      kind: "at a seeded time",
      points: upTo(16, () => Math.round(random() * milliseconds)).map((
        delay,
      ) => [`${delay} ms`, () => runKilledAfter(folder, args, delay)]),
    },
  ];
  if (!HAS_STRACE) return series;

  for (const syscall of ["/^rename", "/^link", "/^unlink"]) {
    const [program, ...options] = [...traced(syscall, "N"), BINARY, ...args];
    const run = (n) => () =>
      folder.spawn(program, options.map((option) => option.replace("when=N", `when=${n}`))).done;
    series.push({
      kind: "inside holdfast",
      ends: true,
      points: upTo(40, (n) => [`${syscall} ${n}`, run(n)]),
    });
  }
  for (const [at, call] of calls.entries()) {
    for (const syscall of WRITES.test(call) ? SYSCALLS : []) {
      const action = (n) =>
        `${traced(syscall, n).join(" ")} '${REAL_GIT}' "$@"; c=$?; [ $c = 137 ] && kill -9 $PPID $$; exit $c`;
      const points = upTo(
        syscall === "write" ? 14 : 8,
        (n) => [`${call.trim()}: ${syscall} ${n}`, atCall(at + 1, action(n))],
      );
      series.push({ kind: "inside git", ends: true, points });
    }
  }
  return series;
}

/**
 * A test that kills `holdfast --yes --json ...args` again and again, each time from the same start.
 * `arrange(box)` returns `{ folder, args, exitCode, verify }`; `verify(turn)` runs after each kill, and recovers.
 * It may add `among(start)`, which starts other processes around the one that `start()` runs, and returns its result.
 */
export function crashTest(name, arrange, { sample = 2, tortureSample = undefined } = {}) {
  if (!HAS_STRACE) {
    test(`killed inside a system call, which needs strace: ${name}`, () => {}, { ignore: true });
  }
  const isThorough = TORTURE && (tortureSample === undefined || Deno.env.get("HOLDFAST_TORTURE") === "all");
  test(`killed at any instant: ${name}`, async (box) => {
    const { folder, args: words, exitCode = 0, verify, among = (start) => start() } = await arrange(box);
    const args = ["--yes", "--json", ...words];
    removeShim(box);
    const saved = Deno.makeTempDirSync({ prefix: "holdfast-saved-" });
    const reset = () => box.sh(`find . -mindepth 1 -maxdepth 1 -exec rm -rf {} +; cp -a '${saved}/.' .`);
    box.sh(`cp -a . '${saved}'`);
    let kills = 0;
    const tryPoint = async (kind, [label, kill]) => {
      reset();
      const result = await among(kill);
      removeShim(box);
      const wasKilled = result.signal === "SIGKILL";
      try {
        if (wasKilled) await verify(kills++);
      } catch (cause) {
        // A long run reports its failures only at the end.
        if (TORTURE) console.error(`${name}, ${kind} (${label}): ${cause.message}`);
        throw new Error(`After a kill ${kind} (${label}), with HOLDFAST_SEED=${SEED}: ${cause.message}`, {
          cause,
        });
      }
      return wasKilled;
    };

    try {
      const readCalls = installShim(box);
      const began = performance.now();
      exits(exitCode, await among(() => folder.spawn(BINARY, args).done));
      const random = seeded(name);
      const series = killSeries(box, folder, args, readCalls(), (performance.now() - began) * 0.7, random);
      for (const { kind, points, ends } of isThorough ? series : []) {
        for (const point of points) if (!await tryPoint(kind, point) && ends) break;
      }
      const kinds = new Set(series.map(({ kind }) => kind));
      for (const kind of isThorough ? [] : kinds) {
        // The later git calls are the ones that write, and a git makes few calls of each kind.
        const likely = series.filter((one) => one.kind === kind)
          .flatMap(({ points, ends }) =>
            ends ? points.slice(0, kind === "inside git" ? 2 : 14) : points.slice(points.length / 3)
          );
        for (
          let tries = 0;
          tries < (TORTURE ? tortureSample : sample) && likely.length > 0;
          tries++
        ) {
          await tryPoint(kind, likely[Math.floor(random() * likely.length)]);
        }
      }
    } finally {
      fs.rmSync(saved, { recursive: true, force: true });
    }
    assert(kills > 0, "no kill hit");
    if (TORTURE) console.log(`kills: ${kills}`);
  });
}
