// Pushes a landing that reached the local target first: one that was resumed with --push, or that the first release
// left open.
import { Checks } from "../checks/checks.ts";
import { branchRef, readRefs } from "../git/refs.ts";
import { type PushFailure, pushTarget, remoteTargetTip } from "../publish/push.ts";
import { resumeRemedy } from "../records/commands.ts";
import type { Journal } from "../records/journal.ts";
import { saveJournalFile } from "../records/journal_store.ts";
import { toLatePush } from "../records/transitions.ts";
import type { Config } from "../repo/config.ts";
import type { Context } from "../repo/context.ts";
import { resolveTarget } from "../repo/target.ts";
import { explained, hasCode, holdfast, must, nullIfCode, refusal, remedy } from "../system/errors.ts";
import { checkBeforePush } from "./push.ts";
import { rewoundProblem } from "./rewound.ts";

/** `tip` is the local target's, and is proven to hold the landing. Returns the journal as it was saved. */
export async function pushLanded(
  context: Context,
  landed: Journal,
  tip: string,
  config: Config,
): Promise<Journal> {
  const { repo } = context;
  const { id, request, candidate, target: name } = landed;
  const local = { name, ref: branchRef(name), tip, config };
  // Later commits, such as those of a pull, bring their own config, and no waiver covers them.
  const target = tip === candidate ? local : await resolveTarget(repo, await readRefs(repo), name);
  const gate = tip === candidate ? request : { alsoCheck: request.check || request.alsoCheck };
  const checks = new Checks(repo, id, target, { ...gate, beganAt: Date.now() });
  const takeBack = holdfast(["undo", id], "take the landing back here");

  const onRemote = request.allowRewound
    ? null
    : await remoteTargetTip(context, target).catch(nullIfCode("fetch-failed"));
  const rewound = onRemote && await rewoundProblem(context, target, [onRemote], [{ name, tip }]);
  if (rewound) throw rewound;
  const prePush = await checkBeforePush(context, {
    target,
    proof: { to: tip },
    checks,
    noVerify: request.noVerify,
  })
    .catch(async (thrown: unknown) => {
      await checks.release(context);
      if (!hasCode(thrown, "check-failed")) throw thrown;
      const error = explained(thrown).withDetails({ after: candidate });
      const mend = remedy(`Fix ${name} with another commit.`);
      const remedies = [mend, resumeRemedy(id, "check again, then push"), takeBack];
      throw error.with({
        message: `The landing is on ${name} here, and not pushed. ${error.message}`,
        remedies,
      });
    });

  const journal = toLatePush(landed);
  const push = async (): Promise<PushFailure | null> => {
    saveJournalFile(repo, journal);
    return await pushTarget(context, local, must(candidate), prePush);
  };
  const failure = await push().finally(() => checks.release(context));
  if (!failure) return journal;
  if (failure.kind !== "unknown" && !landed.mayBePushed) {
    saveJournalFile(repo, { ...journal, mayBePushed: false });
  }
  throw refusal(
    "push-failed",
    `${name} has landed here, but its push failed. ${failure.cause}`,
    ...failure.remedies,
    resumeRemedy(id, "push again, then remove the lanes"),
    takeBack,
  );
}
