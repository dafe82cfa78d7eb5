// `undo` checks a result whose tree has never been the target's tip.
import { Checks } from "../checks/checks.ts";
import { checkError } from "../checks/failure.ts";
import { checksOf } from "../checks/gate.ts";
import { checkWords } from "../checks/words.ts";
import type { Proof } from "../claim/proof.ts";
import { lookUpCommits } from "../git/commits.ts";
import { branchRef, readReflogs } from "../git/refs.ts";
import type { Repository } from "../git/repository.ts";
import type { Journal } from "../records/journal.ts";
import { configAt } from "../repo/config.ts";
import type { Context } from "../repo/context.ts";
import type { Target } from "../repo/target.ts";
import { holdfast, must, nullIfCode, sentence } from "../system/errors.ts";

/** The caller holds the target's lock. */
export async function refuseFailingUndo(
  context: Context,
  journal: Journal,
  target: Target,
  { to }: Proof,
  beganAt: number,
): Promise<void> {
  const { repo } = context;
  const { id, undoLanes = [] } = journal;
  const restored = await configAt(repo, to, target.name).catch(nullIfCode("bad-config"));
  // A tree with a broken config can only be an earlier tip's.
  if (restored === null || checksOf({}, target.config, restored).length === 0) return;
  if (await hasBeenTip(repo, journal, to)) return;

  const blame = await new Checks(repo, id, target, { beganAt }).checkCommit(
    context,
    to,
    `undo of ${id} on ${target.tip}`,
  );
  if (!blame) return;
  const waived = holdfast(["undo", id, ...undoLanes.flatMap((lane) => ["--lane", lane]), "--no-check"]);
  throw checkError(
    `The ${
      checkWords(blame.check)
    } ${blame.outcome} once landing ${id} is taken back. Later work may need it. ${target.name} has not moved.`,
    blame,
    holdfast(["log"], "lists the later landings; undo those that need this one first"),
    sentence(`Only if ${target.name} may fail its check, run `, waived),
  ).withDetails({
    check: { name: blame.check.name ?? undefined, lane: null, log: blame.log, targetWasFailing: false },
  });
}

async function hasBeenTip(
  repo: Repository,
  { target, before, batch, earlier }: Journal,
  commit: string,
): Promise<boolean> {
  const ref = branchRef(target);
  const logged = (await readReflogs(repo, [ref])).get(ref)?.map(({ oid }) => oid) ?? [];
  // In a batch, a member's `before` is the candidate of the member below it, which was never the tip.
  const tips = [batch?.before ?? earlier[0]?.before ?? before, ...logged];
  const commits = await lookUpCommits(repo, [commit, ...tips]);
  return tips.some((oid) => commits.get(oid)?.tree === must(commits.get(commit)).tree);
}
