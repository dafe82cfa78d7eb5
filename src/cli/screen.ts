// A full-screen view on the terminal's alternate screen, which gives the user's own screen back when it closes.
import process from "node:process";
import { isTerminal, STDIN, STDOUT } from "../system/streams.ts";
import { printable, truncated } from "../system/text.ts";
import { write } from "./terminal.ts";

/** The alternate screen, a hidden cursor, and no wrapping of long lines. */
const ENTER = "\x1b[?1049h\x1b[?25l\x1b[?7l";
const LEAVE = "\x1b[?7h\x1b[?25h\x1b[?1049l";
const CONTROL_Z = "\x1a";

export const hasScreen = (): boolean => isTerminal(STDOUT) && process.env.TERM !== "dumb";

export class Screen {
  private readonly hasKeys = isTerminal(STDIN);
  private shown = "";

  /** `onInput` gets each key, and an empty string when the screen has to be drawn again. */
  constructor(private readonly onInput: (key: string) => void) {
    this.enter();
    process.stdout.on("resize", this.invalidate);
    if (this.hasKeys) process.stdin.on("data", this.onData).on("error", () => {}).resume();
  }

  get rows(): number {
    return process.stdout.rows || 24;
  }

  /** The last column stays free: some terminals erase it along with the rest of a full line. */
  get columns(): number {
    return (process.stdout.columns || 80) - 1;
  }

  /** Cuts the lines to the screen's size. Writes nothing if they are what it shows already. */
  draw(lines: string[]): void {
    const fitted = lines.slice(0, this.rows).map((line) => truncated(printable(line), this.columns));
    const frame = `\x1b[H${fitted.join("\x1b[K\r\n")}\x1b[J`;
    if (frame !== this.shown) write(STDOUT, frame);
    this.shown = frame;
  }

  close(): void {
    process.stdout.off("resize", this.invalidate);
    this.leave();
    if (this.hasKeys) process.stdin.off("data", this.onData).pause();
  }

  private readonly invalidate = (): void => {
    this.shown = "";
    this.onInput("");
  };

  private readonly onData = (chunk: unknown): void => {
    for (const key of String(chunk)) {
      if (key === CONTROL_Z) this.suspend();
      else this.onInput(key);
    }
  };

  /** In raw mode the terminal sends no signals, so Ctrl-Z is passed on by hand. It returns after `fg`. */
  private suspend(): void {
    this.leave();
    process.kill(0, "SIGTSTP");
    this.enter();
    this.invalidate();
  }

  private enter(): void {
    if (this.hasKeys) process.stdin.setRawMode(true);
    write(STDOUT, ENTER);
  }

  private leave(): void {
    write(STDOUT, LEAVE);
    if (this.hasKeys) process.stdin.setRawMode(false);
  }
}
