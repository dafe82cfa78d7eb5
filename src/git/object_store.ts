// Reads and writes objects one at a time, through long-lived git processes.
import type { Buffer } from "node:buffer";
import fs from "node:fs";
import { join } from "../deps.ts";
import { Recent } from "../system/collections.ts";
import { removeFile } from "../system/files.ts";
import { flushAll } from "../system/flush.ts";
import { decode, encode, randomId } from "../system/text.ts";
import { Channel } from "./channel.ts";
import type { Commit } from "./commits.ts";
import { type Change, parseRawDiffs, RAW_DIFF } from "./diff.ts";
import { type Entry, type Listing, modeOf, oidOf, parseTree, TREE_MODE } from "./objects.ts";
import { gitFailure } from "./process.ts";
import type { Repository } from "./repository.ts";
import { quotePath } from "./write_commits.ts";

export type StoredCommit = Pick<Commit, "oid" | "tree" | "parents" | "message">;

const WRITE = ["hash-object", "-w", "--no-filters", "--stdin-paths", "-t"];
/** `--full-index` keeps a commit's patch the same for ever. Abbreviated ids grow with the repository. */
const PATCH = ["diff-tree", "--stdin", "--root", "--no-commit-id", "-p", "--find-renames", "--full-index"];

const REMEMBERED = 8;

export class ObjectStore {
  private readonly channels = new Map<string, Channel>();
  /** What git has answered. A write adds nothing here, so a new commit is still read back from git. */
  private readonly commits = new Recent<Promise<StoredCommit>>(REMEMBERED);
  private readonly diffs = new Recent<Promise<Change[]>>(REMEMBERED);
  /** Sent after each question to diff-tree, which echoes it. That marks the end of the answer. */
  private readonly endMark = `holdfast-end-${randomId(24)}\n`;

  /** `scratch` is a folder for the temporary files that `hash-object` reads. */
  constructor(private readonly repo: Repository, private readonly scratch: string) {}

  read(oid: string): Promise<Buffer> {
    const channel = this.channel(["cat-file", "--batch"]);
    return channel.ask(`${oid}\n`, async () => {
      const size = (await channel.readLine()).split(" ")[2];
      if (size === undefined) throw gitFailure(["cat-file"], { code: 1, stderr: `${oid} is missing.` });
      return (await channel.readBytes(Number(size) + 1)).subarray(0, -1);
    });
  }

  readCommit(oid: string): Promise<StoredCommit> {
    return this.commits.get(oid, () => this.askForCommit(oid));
  }

  private async askForCommit(oid: string): Promise<StoredCommit> {
    const text = decode(await this.read(oid));
    const end = text.includes("\n\n") ? text.indexOf("\n\n") : text.length;
    const headers = text.slice(0, end).split("\n");
    const values = (key: string): string[] =>
      headers.filter((line) => line.startsWith(`${key} `)).map((line) => line.slice(key.length + 1));
    return { oid, tree: values("tree")[0] ?? "", parents: values("parent"), message: text.slice(end + 2) };
  }

  async readTree(oid: string): Promise<Listing> {
    return parseTree(this.repo, oid, await this.read(oid));
  }

  /** The files that differ between two trees. */
  diff(from: string, to: string): Promise<readonly Change[]> {
    const question = `${from} ${to}\n${this.endMark}`;
    return this.diffs.get(question, async () => {
      const channel = this.channel([...RAW_DIFF, "--no-renames"]);
      return parseRawDiffs(decode(await channel.ask(question, () => channel.readUntil(this.endMark))), 1)
        .flat();
    });
  }

  /** The patch from `parent`, or for a root commit from nothing. */
  patch(commit: string, parent: string | undefined): Promise<Buffer> {
    const channel = this.channel([...PATCH, "--ignore-submodules=none"], { "core.quotePath": "false" });
    const question = `${parent ? `${commit} ${parent}` : commit}\n${this.endMark}`;
    return channel.ask(question, () => channel.readUntil(this.endMark));
  }

  /** Stores a file's bytes as they are, with no filter. */
  writeFile(path: string, type: "blob" | "commit" = "blob"): Promise<string> {
    const channel = this.channel([...WRITE, type], { "core.fsync": "committed" });
    return channel.ask(`${quotePath(path)}\n`, () => channel.readLine());
  }

  async write(type: "blob" | "commit", content: Uint8Array): Promise<string> {
    const path = join(this.scratch, `object-${randomId(12)}`);
    fs.writeFileSync(path, content);
    try {
      return await this.writeFile(path, type);
    } finally {
      removeFile(path);
    }
  }

  /** `signature` is both author and committer: `Name <mail> seconds zone`. */
  writeCommit({ tree, parents, message }: Omit<StoredCommit, "oid">, signature: string): Promise<string> {
    const links = [`tree ${tree}`, ...parents.map((parent) => `parent ${parent}`)].join("\n");
    return this.write(
      "commit",
      encode(`${links}\nauthor ${signature}\ncommitter ${signature}\n\n${message}`),
    );
  }

  async writeTree(entries: ReadonlyMap<string, Entry>): Promise<string> {
    // With --missing, a partial clone need not fetch the files that the tree names.
    const channel = this.channel(["mktree", "--batch", "-z", "--missing"]);
    const rows = Array.from(entries, ([name, entry]) => {
      const mode = modeOf(entry);
      const type = mode === TREE_MODE ? "tree" : mode === "160000" ? "commit" : "blob";
      return `${mode} ${type} ${oidOf(entry)}\t${name}\0`;
    });
    const oid = await channel.ask(`${rows.join("")}\0`, () => channel.readLine());
    // mktree reads no configuration, so it ignores `core.fsync`.
    await flushAll([join(this.repo.commonDir, "objects", oid.slice(0, 2), oid.slice(2))]);
    return oid;
  }

  async close(): Promise<void> {
    await Promise.all(Array.from(this.channels.values(), (channel) => channel.close()));
  }

  private channel(args: string[], config?: Record<string, string>): Channel {
    const key = args.join(" ");
    const channel = this.channels.get(key) ?? new Channel(this.repo.git, args, config);
    this.channels.set(key, channel);
    return channel;
  }
}
