// The benchmark's row for callers that only wait: the CPU time that they use while one landing's check runs.
import { sh } from "./bench_queue.ts";
import { printGoal } from "./bench_race.ts";
import type { Bench } from "./bench_repos.ts";
import { BUNDLE } from "./compile.ts";

const CALLERS = 200;
/** A runtime goes on compiling and collecting for a while after a start. */
const SETTLE_SECONDS = 20;
const MEASURE_SECONDS = 60;

/** $1 is `land` or `wait`, and the rest starts holdfast. It prints the cores that the callers and their children use. */
const SCRIPT = `verb=$1; shift
  git init -q -b main repo; cd repo
  echo '{ "check": "touch ../../began; until [ -e ../../go ]; do sleep 0.2; done" }' >holdfast.jsonc
  git add .; git commit -qm Configure
  for n in $(seq 0 ${CALLERS}); do git switch -qc l$n main; echo $n >f$n; git add f$n; git commit -qm $n; done
  git switch -q main
  trap 'touch ../go; wait' EXIT
  "$@" land l0 --yes >../leader 2>&1 & leader=$!
  until [ -e ../began ]; do kill -0 $leader; sleep 0.1; done
  for n in $(seq ${CALLERS}); do
    if [ $verb = land ]; then "$@" land l$n --yes >../log$n 2>&1 & else "$@" wait l0 >../log$n 2>&1 & fi
    pids="$pids $!"
    [ $((n % 10)) != 0 ] || until [ -s ../log$n ]; do sleep 0.1; done
  done
  sleep ${SETTLE_SECONDS}
  ticks() {
    cat /proc/[0-9]*/stat 2>/dev/null | sed 's/ (.*)//' | awk -v pids="$pids " -v now="$(cut -d' ' -f1 /proc/uptime)" '
      index(pids, " " $1 " ") || index(pids, " " $3 " ") { sum += $13 + $14 + $15 + $16 } END { print sum, now }'
  }
  before=$(ticks); sleep ${MEASURE_SECONDS}; after=$(ticks)
  touch ../go
  for pid in $leader $pids; do wait $pid; done
  [ $verb = wait ] || [ $(git ls-files | wc -l) = ${CALLERS + 2} ]
  echo $before $after $(getconf CLK_TCK) | awk '{ print ($3 - $1) / $5 / ($4 - $2) }'`;

function coresOf(verb: "land" | "wait", command: string[]): number {
  const folder = Deno.makeTempDirSync({ prefix: "holdfast-bench-" });
  try {
    return Number(sh(folder, SCRIPT, verb, ...command));
  } finally {
    Deno.removeSync(folder, { recursive: true });
  }
}

export function benchWaiting({ binary }: Bench): void {
  if (Deno.build.os !== "linux") return console.log("  Left out: it reads CPU times from Linux's /proc.");
  // A binary that HOLDFAST_BINARY names has no bundle to go with it.
  const bundled = Deno.env.has("HOLDFAST_BINARY") ? {} : {
    Node: ["node", BUNDLE],
    Deno: [Deno.execPath(), "run", "--allow-all", "--no-config", BUNDLE],
  };
  for (const [name, command] of Object.entries({ "the binary": [binary], ...bundled })) {
    for (const verb of ["land", "wait"] as const) {
      printGoal(`${verb} on ${name}`, coresOf(verb, command), "most", 0.2, " cores");
    }
  }
}
