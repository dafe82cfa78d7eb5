// The remote's side of a landing. Nothing is ever forced.
import { isAncestor } from "../git/commits.ts";
import { pushCommit } from "../git/push.ts";
import { fetchTip } from "../git/remote_tip.ts";
import type { Context } from "../repo/context.ts";
import type { Target } from "../repo/target.ts";
import { refusal, type Remedy, remedy } from "../system/errors.ts";
import { quote, short } from "../system/text.ts";

function catchUpAdvice({ name, config: { remote } }: Target): Remedy {
  return remedy(
    `In a checkout of ${name}, run git pull --no-rebase ${quote(remote)} ${quote(name)}, and try again.`,
  );
}

export async function refuseIfRemoteIsAhead(context: Context, target: Target): Promise<void> {
  const { remote } = target.config;
  context.step(`Fetching ${target.name} from ${remote}`);
  const answer = await fetchTip(context.repo, remote, target.ref, { mayPrompt: true });
  if (answer.tip === undefined) {
    throw refusal(
      "fetch-failed",
      `The remote ${remote} could not be reached: ${answer.problem}`,
      remedy("Mend the connection to the remote, or land without --push."),
    );
  }
  const theirs = answer.tip;
  if (theirs === null || await isAncestor(context.repo, theirs, target.tip)) return;
  throw refusal(
    "remote-ahead",
    `${remote} is ahead: its ${target.name}, at ${short(theirs)}, has commits that this one lacks.`,
    catchUpAdvice(target),
  );
}

/** Pushes the target's tip, which holds `landed`. */
export async function pushTarget(context: Context, target: Target, landed: string): Promise<void> {
  const { repo } = context;
  const { remote } = target.config;
  context.step(`Pushing ${target.name} to ${remote}`);
  const result = await pushCommit(repo, remote, target.tip, target.name);
  if (result.code === 0) return;
  // An earlier try may have got through, and someone else may have built on it since.
  const { tip: theirs } = await fetchTip(repo, remote, target.ref, { mayPrompt: true });
  if (theirs && await isAncestor(repo, landed, theirs)) return;
  const isAhead = !!theirs && !await isAncestor(repo, theirs, target.tip);
  const error = refusal(
    "push-failed",
    `${target.name} has landed here, but the push to ${remote} failed` +
      (isAhead ? `: ${remote} has moved on to ${short(theirs)}.` : `: ${result.stderr.trim()}`),
    ...isAhead ? [catchUpAdvice(target)] : [],
  );
  error.details = { pushed: theirs === undefined ? null : false };
  throw error;
}
