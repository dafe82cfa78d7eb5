// A long-lived git process that answers requests in the order in which they were sent.
import { Buffer } from "node:buffer";
import type { ChildProcessWithoutNullStreams } from "node:child_process";
import { endOf } from "../system/spawn.ts";
import { encode } from "../system/text.ts";
import { type Git, gitFailure, WITHOUT_INDEX } from "./process.ts";

export class Channel {
  private readonly child: ChildProcessWithoutNullStreams;
  private readonly chunks: AsyncIterator<Buffer>;
  private readonly exited: Promise<number | null>;
  private unread: Buffer = Buffer.alloc(0);
  private stderr = "";
  private lastAnswer: Promise<unknown> = Promise.resolve();

  /** git gets a process group of its own, so that it still answers after Ctrl-C. It ends when its input closes. */
  constructor(git: Git, private readonly args: string[], config: Record<string, string> = {}) {
    this.child = git.start(args, { ...WITHOUT_INDEX, config, ownProcessGroup: true });
    this.chunks = this.child.stdout[Symbol.asyncIterator]();
    this.child.stderr.on("data", (chunk) => this.stderr = `${this.stderr}${chunk}`.slice(-2000));
    this.exited = endOf(this.child).then(({ code }) => code, () => null);
  }

  /** Sends `question` at once. `read` is called once all earlier answers have been read. */
  ask<T>(question: string, read: () => Promise<T>): Promise<T> {
    this.child.stdin.write(encode(question));
    const answer = this.lastAnswer.then(read);
    this.lastAnswer = answer;
    return answer;
  }

  async readLine(): Promise<string> {
    return (await this.readUntil("\n")).toString("latin1");
  }

  /** Everything before `marker`, which is consumed too. */
  async readUntil(marker: string): Promise<Buffer> {
    const parts: Buffer[] = [];
    let at: number;
    while ((at = this.unread.indexOf(marker)) < 0) {
      // The marker may straddle two chunks.
      parts.push(this.take(Math.max(0, this.unread.length - marker.length)));
      this.unread = Buffer.concat([this.unread, await this.nextChunk()]);
    }
    parts.push(this.take(at));
    this.take(marker.length);
    return Buffer.concat(parts);
  }

  async readBytes(amount: number): Promise<Buffer> {
    const parts: Buffer[] = [];
    for (let left = amount; left > 0;) {
      if (this.unread.length === 0) this.unread = await this.nextChunk();
      const part = this.take(left);
      parts.push(part);
      left -= part.length;
    }
    return Buffer.concat(parts);
  }

  async close(): Promise<void> {
    this.child.stdin.end();
    await this.lastAnswer.catch(() => {});
    while (!(await this.chunks.next()).done);
    await this.exited;
  }

  private take(amount: number): Buffer {
    const taken = this.unread.subarray(0, amount);
    this.unread = this.unread.subarray(amount);
    return taken;
  }

  private async nextChunk(): Promise<Buffer> {
    const { done, value } = await this.chunks.next();
    if (done) throw gitFailure(this.args, { code: await this.exited, stderr: this.stderr });
    return value;
  }
}
