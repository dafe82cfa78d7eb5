// The context that every job runs in: the open repository, and the caller's options for progress and
// stopping.
import { openRepository, type Repository } from "../git/repository.ts";
import { interruption, type Remedy } from "../system/errors.ts";
import type { CheckRow } from "./check_row.ts";

/** Something that a running job has to say. */
export interface Progress {
  /**
   * `step`: what is being done now, replaced by the next one. `plan`: what will be done.
   * `note`, `warning`: worth keeping. `git`: a git call.
   */
  kind: "step" | "plan" | "note" | "warning" | "git";
  /** One or more lines. */
  message: string;
  /** For a `step` of a landing: the same as data. */
  event?: LandingEvent;
  /** For the `step` that comes every second while a check, `setup` or `resolve` runs: how long it has run. */
  seconds?: number;
}

/** The phases of a landing, in their usual order. */
export type LandingPhase = "recover" | "plan" | "prepare" | "conflict" | "check" | "publish" | "finish";

/**
 * The landing `id` has entered a phase, has merged `done` of its `total` lanes, or has started a check that holds the
 * landings `ids`. Of several runs at once, that is the one with the most. `checks` has the named checks, if any.
 */
export type LandingEvent =
  | { kind: "phase"; id: string; phase: LandingPhase }
  | { kind: "merged"; id: string; done: number; total: number }
  | { kind: "check"; id: string; ids: string[]; log: string; checks?: CheckRow[] };

/** What every library function takes. */
export interface CommonOptions {
  /** Any folder of the repository. Default: the current one. */
  cwd?: string;
  /** Stops the job at its next safe point. */
  signal?: AbortSignal;
  /** Hears of steps, plans, notes, warnings and git calls. */
  onProgress?: (progress: Progress) => void;
  /** Is shown the plan before a branch is moved or deleted, and may decline. Default: go on. */
  confirm?: (plan: string) => boolean | Promise<boolean>;
  /** Seconds to wait in a queue that does not move. Default: 600. */
  wait?: number;
  /** Spells each command that a result, note or warning suggests. Default: the remedy's `action`. */
  spell?: (remedy: Remedy) => string;
}

export function spellFor({ spell }: CommonOptions, text: string | Remedy): string {
  return typeof text === "string" ? text : spell?.(text) ?? text.action;
}

/** A repository, and the caller's ways to hear from a job and to stop it. */
export class Context {
  constructor(
    readonly repo: Repository,
    readonly options: CommonOptions,
    readonly warnings: string[] = [],
    /** The refs whose move lock this job holds. A step inside that lock does not queue for it again. */
    readonly heldMoveLocks: Set<string> = new Set(),
    private readonly noted: Set<string> = new Set(),
  ) {}

  /** The same job, which `signal` can stop too, and whose progress `listener` hears too. */
  with(signal: AbortSignal, listener: (progress: Progress) => void): Context {
    const { options } = this;
    const onProgress = (progress: Progress): void => {
      listener(progress);
      options.onProgress?.(progress);
    };
    const either = options.signal ? AbortSignal.any([options.signal, signal]) : signal;
    return new Context(
      this.repo,
      { ...options, signal: either, onProgress },
      this.warnings,
      this.heldMoveLocks,
      this.noted,
    );
  }

  static async open(options: CommonOptions): Promise<Context> {
    const onCall = (message: string): void => options.onProgress?.({ kind: "git", message });
    return new Context(await openRepository(options.cwd, onCall), options);
  }

  report(kind: Progress["kind"], message: string): void {
    this.options.onProgress?.({ kind, message });
  }

  step(message: string, event?: LandingEvent): void {
    this.options.onProgress?.({ kind: "step", message, ...event && { event } });
  }

  /** A suggested command, or a sentence that holds one, as the caller can run it. */
  readonly spell = (text: string | Remedy): string => spellFor(this.options, text);

  readonly note = (text: string | Remedy): void => this.report("note", this.spell(text));

  noteOnce(message: string): void {
    if (!this.noted.has(message)) this.note(message);
    this.noted.add(message);
  }

  readonly warn = (text: string | Remedy): void => {
    const message = this.spell(text);
    if (this.warnings.includes(message)) return;
    this.warnings.push(message);
    this.report("warning", message);
  };

  /** A safe point: stops here if the caller has asked for it. */
  safePoint(): void {
    if (this.options.signal?.aborted) throw interruption();
  }
}
