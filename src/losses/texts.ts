// The versions of files that the rule looks at, and the hunks between them. Each is read once, many to a git call.
import type { History } from "../audit/history.ts";
import { Timeline } from "../audit/timeline.ts";
import type { Hunk, Versions } from "../git/hunks.ts";
import { type Entry, isRegularFile, oidOf, readSmallTexts } from "../git/objects.ts";
import { writeBlobs } from "../git/write_blobs.ts";
import { Tally } from "../system/collections.ts";
import { must } from "../system/errors.ts";
import { linesOf, squeeze } from "./lines.ts";

/** A larger file is judged as a whole, like a binary one. */
const LIMITS = { each: 16 * 1024 * 1024, total: Infinity };

export class Texts {
  private readonly timeline: Timeline;
  private readonly texts = new Map<string, string | null>();
  private readonly squeezed = new Map<Entry, Entry>();
  private readonly counts = new Map<Entry | null, Map<string, number>>();

  constructor(readonly history: History) {
    this.timeline = new Timeline(history);
  }

  /** Makes `textOf` and `countsOf` answer for these. */
  async read(entries: readonly (Entry | null)[]): Promise<void> {
    const oids = [...new Set(entries.filter(isRegularFile).map(oidOf))].filter((oid) => !this.texts.has(oid));
    const read = await readSmallTexts(this.history.repo, oids, LIMITS);
    for (const oid of oids) this.texts.set(oid, read.get(oid) ?? null);
  }

  /** Null for what is absent, binary, a link or a submodule. */
  textOf(entry: Entry | null): string | null {
    return isRegularFile(entry) ? this.texts.get(oidOf(entry)) ?? null : null;
  }

  /** How often the file has each line, squeezed. */
  countsOf(entry: Entry | null): Map<string, number> {
    const known = this.counts.get(entry);
    if (known) return known;
    const counts = new Tally(linesOf(this.textOf(entry) ?? "").map(squeeze));
    this.counts.set(entry, counts);
    return counts;
  }

  async write(texts: readonly string[]): Promise<Map<string, Entry>> {
    const entries = await writeBlobs(this.history.repo, texts);
    for (const [text, entry] of entries) this.texts.set(oidOf(entry), text);
    return entries;
  }

  /** Makes `hunksOf` answer for these pairs. */
  readHunks(pairs: readonly Versions[]): Promise<void> {
    return this.timeline.readHunks(pairs);
  }

  hunksOf(pair: Versions): Hunk[] {
    return this.timeline.hunksOf(pair);
  }

  /** Makes `hunksOf` and `squeezedHunksOf` answer for these pairs, whose texts have been read. */
  async readSqueezedHunks(pairs: readonly Versions[]): Promise<void> {
    const entries = [...new Set(pairs.flatMap(({ from, to }) => [from, to]))].filter(isRegularFile)
      .filter((entry) => !this.squeezed.has(entry) && this.textOf(entry) !== null);
    const texts = entries.map((entry) =>
      linesOf(must(this.textOf(entry))).map((line) => `${squeeze(line)}\n`).join("")
    );
    const written = await writeBlobs(this.history.repo, texts);
    entries.forEach((entry, at) => this.squeezed.set(entry, must(written.get(must(texts[at])))));
    await this.readHunks([...pairs, ...pairs.map((pair) => this.squeezedPair(pair))]);
  }

  /** The hunks that are left if white space is ignored. Their lines are squeezed, and end in a newline. */
  squeezedHunksOf(pair: Versions): Hunk[] {
    return this.hunksOf(this.squeezedPair(pair));
  }

  private squeezedPair({ from, to }: Versions): Versions {
    return { from: this.squeezed.get(from ?? "") ?? from, to: this.squeezed.get(to ?? "") ?? to };
  }
}
