// `undo` checks a result whose tree has never been the target's tip.
import { Checks } from "../checks/checks.ts";
import { checkError } from "../checks/failure.ts";
import { checksOf } from "../checks/gate.ts";
import type { Proof } from "../claim/proof.ts";
import { lookUpCommits } from "../git/commits.ts";
import { readReflogs } from "../git/refs.ts";
import type { Repository } from "../git/repository.ts";
import type { Written } from "../git/write_commits.ts";
import type { Journal } from "../records/journal.ts";
import { type Config, configAt, DEFAULT_CONFIG } from "../repo/config.ts";
import type { Context } from "../repo/context.ts";
import type { Target } from "../repo/target.ts";
import { holdfast, must, nullIfCode, remedy } from "../system/errors.ts";
import { quote } from "../system/text.ts";

export interface UncheckedUndo extends Written {
  target: Target;
}

/** Null where nothing has to pass, or the target has had that tree before. */
export async function findUnchecked(
  repo: Repository,
  { target: name, before, batch, earlier }: Journal,
  { ref, from, to }: Proof,
): Promise<UncheckedUndo | null> {
  const tip = must(from);
  // The landing that is taken back may have broken the config.
  const configOf = (commit: string): Promise<Config | null> =>
    configAt(repo, commit, name).catch(nullIfCode("bad-config"));
  const [now, then] = await Promise.all([configOf(tip), configOf(to)]);
  const config = now ?? then ?? DEFAULT_CONFIG;
  if (checksOf({}, config, then ?? config).length === 0) return null;
  const logged = (await readReflogs(repo, [ref])).get(ref)?.map(({ oid }) => oid) ?? [];
  // In a batch, a member's `before` is the candidate of the member below it, which was never the tip.
  const tips = [batch?.before ?? earlier[0]?.before ?? before, ...logged];
  const commits = await lookUpCommits(repo, [to, ...tips]);
  const { tree } = must(commits.get(to));
  if (tips.some((oid) => commits.get(oid)?.tree === tree)) return null;
  return { oid: to, tree, target: { name, ref, tip, config } };
}

/** The caller holds the target's lock. */
export async function refuseFailingUndo(
  context: Context,
  { id, undoLanes = [] }: Journal,
  { oid, target }: UncheckedUndo,
): Promise<void> {
  const checks = new Checks(context.repo, id, target, { beganAt: Date.now() });
  const blame = await checks.checkCommit(context, oid, `undo of ${id} on ${target.tip}`);
  if (!blame) return;
  const undo = ["holdfast undo", id, ...undoLanes.map((lane) => `--lane ${quote(lane)}`)].join(" ");
  throw checkError(
    `The check ${blame.outcome} once landing ${id} is taken back. Later work may need it. ${target.name} has not moved.`,
    blame,
    holdfast(["log"], "lists the later landings; undo those that need this one first"),
    remedy(`Only if ${target.name} may fail its check, run ${undo} --no-check`),
  ).withDetails({ check: { lane: null, log: blame.log, targetWasFailing: false } });
}
