// Turns the commits that a landing has built into the chain that checks/ takes.
import type { Built } from "../build/build.ts";
import { type Candidate, firstCandidate, historyOfTip } from "../checks/candidate.ts";
import { findGuarded } from "../checks/guard.ts";
import { changesBetween, type CommitDiff } from "../git/diff.ts";
import { readObjects } from "../git/objects.ts";
import type { Repository } from "../git/repository.ts";
import type { Journal } from "../records/journal.ts";
import { type Config, CONFIG_FILE, DEFAULT_CONFIG, parseConfig } from "../repo/config.ts";
import { hasCode } from "../system/errors.ts";
import { fileKey } from "../system/text.ts";
import type { Plan } from "./make_plan.ts";
import type { Verified } from "./states.ts";

export function targetCandidate({ target, history }: Plan): Candidate {
  return firstCandidate(history.commit(target.tip), target.config, historyOfTip(history.repo, target));
}

/** One candidate for each lane of `built`, on top of `base`. The last one has a mission's closing commit too. */
export async function candidatesOn(
  repo: Repository,
  base: Candidate,
  { id, strategy, request: { message, allowGuarded }, lanes }: Journal,
  { stages, candidate: last }: Pick<Built, "stages" | "candidate">,
  diff?: CommitDiff,
): Promise<Candidate[]> {
  const tips = new Map(lanes.map(({ name, tip }) => [name, tip]));
  const commits = [...stages.slice(0, -1), { ...last, lane: stages.at(-1)?.lane }];
  const changesConfig = (await changesBetween(repo, base.oid, last.oid, diff)).some(({ path }) =>
    path === CONFIG_FILE
  );
  const files = changesConfig
    ? await readObjects(repo, commits.map(({ oid }) => `${oid}:${CONFIG_FILE}`))
    : null;
  const root = base.root ?? base;
  const guarded = allowGuarded ? [] : await findGuarded(repo, root, commits);
  const chain: Candidate[] = [];
  for (const [at, { oid, tree, lane: name }] of commits.entries()) {
    const to = chain.at(-1) ?? base;
    const lane = name === undefined ? null : { name, tip: tips.get(name) ?? oid };
    chain.push({
      oid,
      tree,
      config: files ? configOr(to.config, files[at]?.content) : to.config,
      history: fileKey(JSON.stringify([to.history, to.tree, lane, strategy, message])),
      root,
      guarded: guarded[at],
      adds: lane && { lane, landing: id, to },
    });
  }
  return chain;
}

/** The prepare phase has read the last config of a landing. One before it may be broken, and be mended by a later lane. */
function configOr(earlier: Config, content: Uint8Array | undefined): Config {
  try {
    return content ? parseConfig(content, CONFIG_FILE) : DEFAULT_CONFIG;
  } catch (error) {
    if (hasCode(error, "bad-config")) return earlier;
    throw error;
  }
}

/** The target's tip, then the landing's own candidates. */
export async function chainOf(
  repo: Repository,
  { journal, built, proof, planned }: Verified,
): Promise<Candidate[]> {
  const base = targetCandidate(planned.plan);
  return [base, ...await candidatesOn(repo, base, journal, built, proof.diff)];
}
