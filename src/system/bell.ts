// Wakes a process that waits for another, so that it need look at the files only seldom. A waiter listens on a named
// pipe, and whoever changes what it waits for writes to that pipe. A ring only saves time: a killed process, an earlier
// holdfast and another host give none, so each waiter also looks by itself.
import fs from "node:fs";
import { join } from "../deps.ts";
import { sleep } from "./async.ts";
import { groupBy } from "./collections.ts";
import { listFolder, removeFile } from "./files.ts";
import { openNewPipe, type OpenPipe } from "./lifeline.ts";
import { quietly } from "./processes.ts";
import { childProcesses } from "./spawn.ts";
import { fileKey, randomId } from "./text.ts";

const PREFIX = "bell-";
/** Most waits are shorter than this, and not worth a pipe. */
const LISTEN_AFTER_MS = 100;
/** The pause between a waiter's own looks grows with its place in line, so a long line costs little more. */
const PAUSES = {
  listening: { msAPlace: 50, mostMs: 2000 },
  deaf: { msAPlace: 5, mostMs: 200 },
};

const GLANCE_EVERY_MS = 5;

export interface Pause {
  /** The waiter's place in its line, from 1. */
  place?: number;
  /** The time at which the pause ends at the latest. */
  until: number;
  signal?: AbortSignal;
  /** For the next in line: a cheap glance that ends the pause. On a busy machine a ring takes some milliseconds. */
  isOver?: () => boolean;
}

/** Wakes those who listen in `folder` for any of these topics, in that order. */
export function ring(folder: string, topics: readonly string[]): void {
  const bells = listFolder(folder).filter((file) => file.startsWith(PREFIX) && file.endsWith(".fifo"));
  if (bells.length === 0) return;
  const byTopic = groupBy(bells, (file) => file.split("-")[1]);
  for (const file of topics.flatMap((topic) => byTopic.get(fileKey(topic)) ?? [])) {
    // The waiter may have gone, or its pipe be full of rings already.
    quietly(() => {
      const descriptor = fs.openSync(join(folder, file), fs.constants.O_WRONLY | fs.constants.O_NONBLOCK);
      try {
        return String(fs.writeSync(descriptor, "\n"));
      } finally {
        fs.closeSync(descriptor);
      }
    });
  }
}

/** One waiter's pauses. The caller closes it. */
export class Bell {
  private listenAt = Date.now() + LISTEN_AFTER_MS;
  private pipe: OpenPipe | null = null;
  private isListening = false;
  private rung = new AbortController();
  /** The place of a waiter that stands in no line: one behind those who listened before it. */
  private placeInCrowd = 20;

  constructor(private readonly folder: string, private readonly topic: string) {}

  /** Pauses until the next look is due. True if the bell has rung. */
  async pause({ place = this.placeInCrowd, until, signal, isOver }: Pause): Promise<boolean> {
    if (Date.now() >= this.listenAt) {
      this.listenAt = Infinity;
      await this.listen().catch(() => {});
      // A ring may have come just before.
      return true;
    }
    const { msAPlace, mostMs } = PAUSES[this.isListening ? "listening" : "deaf"];
    const wake = (): void => this.rung.abort();
    signal?.addEventListener("abort", wake);
    const end = Math.min(Date.now() + Math.min(msAPlace * place, mostMs), until);
    if (signal?.aborted) wake();
    do await sleep(Math.min(end - Date.now(), isOver ? GLANCE_EVERY_MS : Infinity), this.rung.signal); while (
      isOver && !isOver() && !this.rung.signal.aborted && Date.now() < end
    );
    signal?.removeEventListener("abort", wake);
    if (!this.rung.signal.aborted) return false;
    this.rung = new AbortController();
    return true;
  }

  close(): void {
    if (!this.pipe) return;
    const { mark, reader, writer } = this.pipe;
    this.pipe = null;
    removeFile(join(this.folder, mark.file));
    for (const descriptor of [reader, writer]) fs.closeSync(descriptor);
  }

  /**
   * The runtimes share no way to wait on a named pipe, but all can wait for a program's output. `cat` ends when we
   * close the writing end, or die. Watching the folder instead would use up the user's inotify instances, 128 by default.
   */
  private async listen(): Promise<void> {
    const file = `${PREFIX}${fileKey(this.topic)}-${randomId(12)}.fifo`;
    this.pipe = await openNewPipe(this.folder, file);
    if (!this.pipe) return;
    const input = fs.openSync(join(this.folder, file), "r");
    try {
      const cat = childProcesses().spawn("cat", ["-u"], { cwd: "/", stdio: [input, "pipe", "ignore"] });
      const rung = (): void => this.rung.abort();
      const ended = (): void => {
        this.isListening = false;
        rung();
      };
      cat.on("error", ended).on("exit", ended).stdout?.on("data", rung);
      this.isListening = true;
      this.placeInCrowd = 1 + listFolder(this.folder).filter((name) => name.startsWith(PREFIX)).length;
    } finally {
      fs.closeSync(input);
    }
  }
}
