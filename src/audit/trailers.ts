// The trailers by which a landing's commits say what they stand for.
import { trailers } from "../git/commits.ts";
import { isOid } from "../git/objects.ts";

const TRAILER_LINE = /^[\w-]+: /;
const LANDING = "Holdfast-Landing";
const LANE = "Holdfast-Lane";
const UNREVIEWED = "Holdfast-Unreviewed";
const NEW_GATE = "Holdfast-New-Gate";
const ALLOW_GUARDED = "Holdfast-Allow-Guarded";
const KEYS = { original: "Original", covers: "Holdfast-Covers", restores: "Holdfast-Restores" } as const;

export interface LandingTrailers {
  landing: string;
  /** The lane's name, where it made none of the commits that it landed. */
  lane?: string;
  /** The lane's commit that this one merges, squashes or copies. */
  original: string[];
  /** Commits of a rebased lane that needed no copy: merges, and those that came out empty. */
  covers: string[];
  /** The commit whose lost content this one brings back. */
  restores: string[];
}

/** As git reads one: `Key: value`, with any further lines indented. */
export function isTrailer(text: string): boolean {
  return TRAILER_LINE.test(text) && !/\n(?![ \t]+\S)/.test(text);
}

/** A message's last paragraph holds its trailers, if it has nothing else and is not the subject. */
export function splitTrailers(message: string): { text: string; trailers: string[] } {
  const text = message.trimEnd();
  const at = text.lastIndexOf("\n\n");
  const trailers = text.slice(at + 2).split(/\n(?![ \t])/);
  return at >= 0 && trailers.every(isTrailer)
    ? { text: text.slice(0, at), trailers }
    : { text, trailers: [] };
}

/** The trailers that record a waiver. holdfast writes them for people, and does not read them. */
export interface WaiverTrailers {
  /** What lands with `--unreviewed`: a mission's slug and packages. */
  unreviewed?: readonly string[];
  /** The landing was given `--new-gate`. */
  hasNewGate?: boolean;
  /** The landing was given `--allow-guarded`. */
  hasGuardedChange?: boolean;
}

export function addTrailers(
  message: string,
  given: Partial<LandingTrailers> & Pick<LandingTrailers, "landing"> & WaiverTrailers,
): string {
  const text = message.trimEnd();
  const endsInTrailers = splitTrailers(text).trailers.length > 0;
  const added = (["original", "covers", "restores"] as const)
    .flatMap((name) => (given[name] ?? []).map((oid) => `${KEYS[name]}: ${oid}\n`));
  if (given.lane !== undefined) added.push(`${LANE}: ${given.lane}\n`);
  for (const work of given.unreviewed ?? []) added.push(`${UNREVIEWED}: ${work}\n`);
  if (given.hasNewGate) added.push(`${NEW_GATE}: true\n`);
  if (given.hasGuardedChange) added.push(`${ALLOW_GUARDED}: true\n`);
  return `${text}${endsInTrailers ? "\n" : "\n\n"}${LANDING}: ${given.landing}\n${added.join("")}`;
}

/** Only what follows the last landing line counts: the text before it is a user's. */
export function readLandingTrailers(message: string): LandingTrailers | null {
  const at = message.lastIndexOf(`\n${LANDING}: `);
  if (at < 0) return null;
  const tail = message.slice(at + 1).trimEnd();
  // Another tool's squash quotes our messages in its own, with more text after them.
  if (tail.split("\n").some((line) => !TRAILER_LINE.test(line))) return null;
  const values = (key: string): string[] => trailers(tail, key).filter(isOid);
  return {
    landing: trailers(tail, LANDING)[0] ?? "",
    lane: trailers(tail, LANE)[0],
    original: values(KEYS.original),
    covers: values(KEYS.covers),
    restores: values(KEYS.restores),
  };
}
