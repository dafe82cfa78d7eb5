// Running one of the user's commands, and saying how it goes while it runs.
import type { Context } from "../repo/context.ts";
import { type ProgramOptions, type ProgramResult, type Running, runShell } from "../system/shell.ts";
import { duration } from "../system/text.ts";

/** A command that ends sooner than this needs no word about its log. */
const NAME_LOG_AFTER_SECONDS = 2;
const MENTION_SILENCE_AFTER_SECONDS = 30;

export type CommandOptions = Pick<ProgramOptions, "env" | "log" | "timeoutSeconds">;

/** `doing` is the step as the user sees it, such as "Running setup". */
export function runCommand(
  context: Context,
  doing: string,
  command: string,
  options: CommandOptions & { cwd: string },
): Promise<ProgramResult> {
  context.step(doing);
  let hasNamedLog = false;
  const onRunning = ({ seconds, silentSeconds, lastLine }: Running): void => {
    if (!hasNamedLog && seconds >= NAME_LOG_AFTER_SECONDS) {
      hasNamedLog = true;
      context.note(`${doing}. While it runs, its output is in ${options.log}`);
    }
    const silence = silentSeconds >= MENTION_SILENCE_AFTER_SECONDS
      ? `, silent for ${duration(silentSeconds)}`
      : "";
    const message = `${doing} (${duration(seconds)}${silence})${lastLine && `: ${lastLine}`}`;
    context.options.onProgress?.({ kind: "step", message, seconds });
  };
  return runShell(command, { ...options, signal: context.options.signal, onRunning });
}
