// Compares the slices in a staged change's plan with the commits that name them, as in "slice 2: …".
import { type Commit, commitThatAdded, readCommits, subjectOf } from "../../git/commits.ts";
import { resolveCommit } from "../../git/refs.ts";
import type { Repository } from "../../git/repository.ts";
import type { PlanSlice } from "./documents.ts";

/** How many of the latest commits to read if no commit added the spec. */
const RECENT_COMMITS = 15;
const WIDEST_RANGE = 1000;

/** One slice of a change. */
export interface Slice {
  /** Such as `2` or `4A`. */
  id: string;
  /** Null for one that only a commit names. */
  title: string | null;
  /** What the plan says, in lower case. */
  status: string | null;
  /** The evidence that the plan, or the slice's own file, records. */
  evidence: string | null;
  /** The commits that mark it done, oldest first. */
  commits: string[];
  /** Whether a commit names it or, where commits were not read, the plan marks it complete. */
  done: boolean;
}

/** A slice on which the plan and the commits disagree. The commits are trusted. */
export interface Mismatch {
  /** The slice's id. */
  slice: string;
  /** `unmarked`: committed, but not complete in the plan. `uncommitted`: the reverse. `unplanned`: not in it. */
  kind: "unmarked" | "uncommitted" | "unplanned";
}

/** The change's commits, from the one that added its spec. Earlier changes used the same slice numbers. */
export async function commitsOfChange(repo: Repository, spec: string | null): Promise<Commit[]> {
  const head = await resolveCommit(repo, "HEAD");
  if (head === null) return [];
  const added = spec === null ? null : await commitThatAdded(repo, head, spec);
  const commits = added === null
    ? await readCommits(repo, [head], [`--max-count=${RECENT_COMMITS}`])
    : await readCommits(repo, [head, `${added}^!`]);
  return commits.reverse();
}

const ID = String.raw`\d+(?:\.\d+)?[a-z]?\b`;
const SPAN = `${ID}(?: ?[-–] ?${ID})?`;
const SEPARATOR = /\s*(?:, and|[,+&]|and)\s*/i;
const SLICE_SUBJECT = new RegExp(`^slices? (${SPAN}(?:${SEPARATOR.source}${SPAN})*)(?: gap-fix)?:`, "i");

const keyOf = (id: string): string => id.toLowerCase().replace(/^0+(?=\d)/, "");

function idsIn(subject: string, planned: string[]): string[] {
  return (SLICE_SUBJECT.exec(subject)?.[1]?.split(SEPARATOR) ?? []).flatMap((span) => {
    const [first = "", last = first] = span.split(/ ?[-–] ?/).map(keyOf);
    // In the plan's order, 3-5 also takes in 4A and 4B.
    const [from, to] = [planned.indexOf(first), planned.indexOf(last)];
    if (from >= 0 && to >= from) return planned.slice(from, to + 1);
    const length = Number(last) - Number(first) + 1;
    if (!(length > 1 && length <= WIDEST_RANGE)) return [...new Set([first, last])];
    return Array.from({ length }, (_, at) => String(Number(first) + at));
  });
}

/** Joins the plan's slices with their commits. If `commits` is null, the plan alone says what is done. */
export function reconcileSlices(plan: PlanSlice[], commits: Commit[] | null): Slice[] {
  const planned = plan.map(({ id }) => keyOf(id));
  const committed = new Map<string, string[]>();
  for (const commit of commits ?? []) {
    for (const key of idsIn(subjectOf(commit), planned)) {
      committed.set(key, [...committed.get(key) ?? [], commit.oid]);
    }
  }
  const slices = plan.map(({ id, title, status, evidence }): Slice => {
    const own = committed.get(keyOf(id)) ?? [];
    return { id, title, status, evidence, commits: own, done: commits ? own.length > 0 : isComplete(status) };
  });
  for (const [id, own] of committed) {
    if (planned.includes(id)) continue;
    const before = slices.findLastIndex((slice) =>
      keyOf(slice.id).localeCompare(id, "en", { numeric: true }) < 0
    );
    slices.splice(before + 1, 0, { id, title: null, status: null, evidence: null, commits: own, done: true });
  }
  return slices;
}

function isComplete(status: string | null): boolean {
  return status === "complete" || status === "completed" || status === "done";
}

export function mismatchesOf(slices: Slice[]): Mismatch[] {
  return slices.filter(({ done, status }) => done !== isComplete(status)).map(({ id, title, done }) => (
    { slice: id, kind: title === null ? "unplanned" : done ? "unmarked" : "uncommitted" }
  ));
}
