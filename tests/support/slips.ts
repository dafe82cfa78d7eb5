// What the tests of src/losses/ share: a lane's slips, as a landing would ask for them.
import { auditLanes } from "../../src/audit/audit.ts";
import { readLaneLogs } from "../../src/audit/lane_log.ts";
import { openRepository } from "../../src/git/repository.ts";
import { findMistakes } from "../../src/losses/lanes.ts";
import { restoreLosses } from "../../src/losses/restore.ts";
import { numbered } from "./landing.ts";

export const f = (replaced) => ({ f: numbered(replaced) });

/** A step is a script, or the files of a commit. */
export function play(folder, ...steps) {
  for (const step of steps.flat()) typeof step === "string" ? folder.sh(step) : folder.commit(step);
}

/** A repository with the file `f`, and the lane `b`. Each takes its steps, main first. */
export function diverged(box, onMain, inLane, files = {}) {
  const repo = box.repo("repo", { ...f(), ...files });
  const lane = repo.lane("b");
  play(repo, onMain);
  play(lane, inLane);
  return { repo, lane };
}

/** The lane's losses and markers against git's merge of it into main, and the git calls that finding them took. */
export async function slipsOf(folder, { name = "b", tip = folder.tip(name), judge } = {}) {
  const calls = [];
  const repo = await openRepository(folder.path, (line) => calls.push(line));
  const { history, audits } = await auditLanes(repo, folder.tip("main"), [{ name, tip, hasBranch: true }]);
  const log = (await readLaneLogs(repo, [name])).get(name);
  const merge = folder.tryGit("merge-tree", "--write-tree", "main", tip);
  const candidate = merge.code === 0 ? merge.stdout.trim() : undefined;
  calls.length = 0;
  const found = await findMistakes(history, [{ name, tip, log, copied: audits[0].copied }], {
    candidate,
    judge,
  });
  const { losses = [], markers = [] } = found.get(name) ?? {};
  return {
    losses,
    markers,
    calls: [...calls],
    named: losses.map(({ path, kind, lines }) => lines ? `${path}:${lines.start}` : `${path} ${kind}`).sort(),
    restore: () => restoreLosses(repo, folder.tip(`${tip}^{tree}`), losses),
  };
}
