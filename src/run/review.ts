// Asks the reviewer's command about a package.
import { readDiff } from "../git/user_diff.ts";
import type { NextPackage } from "../mission/work/next.ts";
import { must } from "../system/errors.ts";
import type { Run } from "./shared.ts";
import type { Task } from "./task.ts";
import { finishedTurn, takeTurn } from "./turn.ts";

/** `approve` is null where the reviewer gave no answer. */
export interface Verdict {
  approve: boolean | null;
  reason: string;
}

/** A reviewer that gives no answer is asked again, as often as an agent would be. A commit is never reviewed twice. */
export async function review(run: Run, task: Task, taken: NextPackage): Promise<Verdict> {
  let silence = "";
  for (let attempt = 1; attempt <= run.settings.attempts; attempt++) {
    const turn = `review-${must(taken.head).slice(0, 12)}-${attempt}`;
    const { failure, all } = finishedTurn(run, task, turn) ?? await run.whenAffordable(async () => {
      const place = { lane: must(taken.branch), path: must(taken.path), prompt: await promptOf(run, taken) };
      return await takeTurn(run, task, { ...place, turn, role: "reviewer", attempt: task.record.attempts });
    });
    const { approve, reason } = all ?? {};
    if (failure === null && typeof approve === "boolean") {
      return { approve, reason: (typeof reason === "string" && reason.trim()) || "No reason was given." };
    }
    silence = failure ?? 'wrote no "approve" to HOLDFAST_RESULT';
  }
  return { approve: null, reason: `the reviewer ${silence}` };
}

async function promptOf(
  { context }: Run,
  { prompt, base, head, changes, mergedFiles }: NextPackage,
): Promise<string> {
  const paths = [...new Set([...changes.map(({ path }) => path), ...mergedFiles])];
  const pathspecs = paths.map((path) => `:(top,literal)${path}`);
  const text = await readDiff(context.repo, { from: must(base), to: must(head), paths: pathspecs });
  return [
    "Review the changes below against their task. Change no file. Answer with one JSON object: " +
    '{"approve": true or false, "reason": "what is right, or what has to change"}',
    `# The task\n\n${prompt.trim()}`,
    `# The changes\n\n${text}`,
  ].join("\n\n");
}
