// Does all printing and prompting. Control characters are escaped, so users' text cannot steer the terminal.
import fs from "node:fs";
import process from "node:process";
import { isYes, noTerminal, QUESTION } from "../confirm.ts";
import type { Progress } from "../repo/context.ts";
import { EXIT, hasCode, type HoldfastError } from "../system/errors.ts";
import { isTerminal, STDERR, STDIN, STDOUT } from "../system/streams.ts";
import { encode, printable, table, truncated } from "../system/text.ts";

/** Work that ends sooner than this shows no progress. */
const PROGRESS_AFTER_MS = 400;
/** Where the output is a log, progress is a line at most this often. */
const LOGGED_PROGRESS_EVERY_MS = 2000;

/** A longer command gets its effect on the next line. */
const LONGEST_BESIDE_EFFECT = 64;

const COLOURS = { red: 31, yellow: 33, bold: 1, dim: 2 } as const;

/** Writes all of `text` synchronously. A closed pipe is ignored, so that the job still finishes. */
export function write(descriptor: number, text: string): void {
  const bytes = encode(text);
  for (let at = 0; at < bytes.length;) {
    try {
      at += fs.writeSync(descriptor, bytes, at);
    } catch (error) {
      if (hasCode(error, "EPIPE", "EIO", "EBADF") || descriptor === STDERR && !hasCode(error, "EAGAIN")) {
        return;
      }
      if (!hasCode(error, "EAGAIN")) throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 2);
    }
  }
}

function safeLines(lines: readonly string[]): string {
  const safe = (line: string): string => line.split("\t").map(printable).join("\t");
  return lines.flatMap((line) => line.split("\n")).map((line) => `${safe(line)}\n`).join("");
}

export class Terminal {
  private readonly isLive = isTerminal(STDERR) && process.env.TERM !== "dumb";
  private readonly hasColour = this.isLive && !process.env.NO_COLOR;
  private step = "";
  /** How many lines of progress are on the terminal. */
  private shownLines = 0;
  private logAtSeconds = 0;
  private stepTimer: ReturnType<typeof setTimeout> | undefined;
  /** The plan that --quiet held back. It is shown if the user has to confirm it. */
  private unshownPlan = "";

  constructor(private readonly level: { quiet: boolean; verbose: boolean }) {}

  answer(lines: readonly string[]): void {
    this.endStep();
    write(STDOUT, safeLines(lines));
  }

  json(value: object): void {
    this.endStep();
    const escaped = (character: string): string =>
      `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
    write(STDOUT, `${JSON.stringify(value).replace(/[\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g, escaped)}\n`);
  }

  summary(lines: readonly string[]): void {
    if (!this.level.quiet) this.say(lines);
  }

  error({ code, message, remedies, exitCode }: HoldfastError): void {
    this.endStep();
    const label = code === "running"
      ? this.painted("yellow", "Not done yet:")
      : this.painted("red", exitCode === EXIT.stopped ? "Stopped:" : "holdfast:");
    const beside = remedies.filter(({ action, effect }) => effect && action.length <= LONGEST_BESIDE_EFFECT);
    const rows = table(beside.map(({ action, effect }) => [action, ` ${effect}`]), "  ");
    const ways = remedies.flatMap((way) =>
      rows[beside.indexOf(way)] ?? [`  ${way.action}`, ...way.effect ? [`      ${way.effect}`] : []]
    );
    write(STDERR, `${label} ${safeLines([message, ...(ways.length > 0 ? ["", ...ways] : [])])}`);
  }

  readonly onProgress = ({ kind, message, seconds }: Progress): void => {
    if (kind === "git" && this.level.verbose) this.say([`+ ${printable(message)}`], "dim");
    if (kind === "warning") this.say([`warning: ${message}`], "yellow");
    if (kind === "plan" && this.level.quiet) this.unshownPlan = message;
    if (this.level.quiet) return;
    if (kind === "plan" || kind === "note") this.say([message]);
    if (kind !== "step") return;
    if (seconds === undefined || this.isLive) this.beginStep(message);
    else this.logRunningCommand(message, seconds);
  };

  /** Asks on the terminal. Ctrl-C and the end of input decline. */
  async confirm(signal: AbortSignal): Promise<boolean> {
    if (!isTerminal(STDIN)) throw noTerminal();
    this.endStep();
    if (this.unshownPlan) this.say([this.unshownPlan]);
    write(STDERR, this.painted("bold", QUESTION));
    const answer = await new Promise<string>((done) => {
      process.stdin.once("data", (chunk) => done(String(chunk))).once("end", () => done("")).resume();
      signal.addEventListener("abort", () => done(""));
      if (signal.aborted) done("");
    });
    process.stdin.pause();
    if (!answer.includes("\n")) write(STDERR, "\n");
    return isYes(answer.split("\n", 1)[0] ?? "");
  }

  showBoard(linesFor: (rows: number) => string[]): boolean {
    if (!this.isLive || this.level.quiet) return false;
    this.draw(linesFor((process.stderr.rows || 24) - 1).map(printable));
    return true;
  }

  endStep(): void {
    clearTimeout(this.stepTimer);
    this.stepTimer = undefined;
    this.clearStepLine();
  }

  private say(lines: readonly string[], colour?: keyof typeof COLOURS): void {
    if (lines.length === 0) return;
    this.clearStepLine();
    write(STDERR, colour ? this.painted(colour, safeLines(lines).slice(0, -1)) + "\n" : safeLines(lines));
  }

  /** A running command reports every second. A log gets a line after 2, 4, 8 … seconds, and then one a minute. */
  private logRunningCommand(message: string, seconds: number): void {
    this.endStep();
    if (seconds < this.logAtSeconds) return;
    this.logAtSeconds = seconds + Math.min(seconds, 60);
    this.say([message]);
  }

  private beginStep(message: string): void {
    this.logAtSeconds = LOGGED_PROGRESS_EVERY_MS / 1000;
    this.step = printable(message);
    if (this.shownLines > 0) return this.showStep();
    this.stepTimer ??= setTimeout(() => {
      this.stepTimer = undefined;
      this.showStep();
    }, this.isLive ? PROGRESS_AFTER_MS : LOGGED_PROGRESS_EVERY_MS);
  }

  private showStep(): void {
    if (!this.isLive) return write(STDERR, `${this.step}\n`);
    this.draw([this.step]);
  }

  /** Puts `lines` in the place of those that show progress now. */
  private draw(lines: string[]): void {
    const erased = `\r\x1b[K${"\x1b[A\x1b[K".repeat(Math.max(this.shownLines - 1, 0))}`;
    write(
      STDERR,
      erased + lines.map((line) => truncated(line, (process.stderr.columns || 80) - 1)).join("\n"),
    );
    this.shownLines = lines.length;
  }

  private clearStepLine(): void {
    if (this.shownLines > 0) this.draw([]);
  }

  private painted(colour: keyof typeof COLOURS, text: string): string {
    return this.hasColour ? `\x1b[${COLOURS[colour]}m${text}\x1b[0m` : text;
  }
}
