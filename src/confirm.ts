// The plan and the question that come before any branch is moved or deleted.
import type { Context } from "./repo/context.ts";
import { again, refusal, remedy } from "./system/errors.ts";

export const QUESTION = "Continue? [y/N] ";

/** Whether `confirmPlan` may wait for a person. No lock may be held while it does. */
export function willAsk(context: Context): boolean {
  return context.options.confirm !== undefined;
}

/** Shows the plan, and throws if the caller declines. With --yes there is no `confirm` to ask. */
export async function confirmPlan(context: Context, lines: string[]): Promise<void> {
  const plan = lines.join("\n");
  context.report("plan", plan);
  if (await (context.options.confirm?.(plan) ?? true)) return;
  throw refusal(
    "declined",
    "Declined. Nothing changed.",
    remedy("Run the same command again, and answer y."),
  );
}

export function isYes(answer: string): boolean {
  return /^y(es)?$/i.test(answer.trim());
}

export function noTerminal(): Error {
  return refusal(
    "needs-confirmation",
    "This needs your confirmation, and there is no terminal to ask on. Nothing changed.",
    again(["--yes"]),
  );
}
