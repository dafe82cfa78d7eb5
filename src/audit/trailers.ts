// The trailers by which a landing's commits say what they stand for.
import { isOid } from "../git/objects.ts";

const LANDING = "Holdfast-Landing";
const KEYS = { original: "Original", covers: "Holdfast-Covers", restores: "Holdfast-Restores" } as const;

export interface LandingTrailers {
  landing: string;
  /** The lane's commit that this one merges, squashes or copies. */
  original: string[];
  /** Commits of a rebased lane that needed no copy: merges, and those that came out empty. */
  covers: string[];
  /** The commit whose lost content this one brings back. */
  restores: string[];
}

export function addTrailers(
  message: string,
  marks: Partial<LandingTrailers> & Pick<LandingTrailers, "landing">,
): string {
  const text = message.trimEnd();
  const lastParagraph = text.includes("\n\n") ? text.slice(text.lastIndexOf("\n\n") + 2) : "";
  const endsInTrailers = lastParagraph.split("\n").every((line) => /^[\w-]+: /.test(line));
  const added = (["original", "covers", "restores"] as const)
    .flatMap((name) => (marks[name] ?? []).map((oid) => `${KEYS[name]}: ${oid}\n`));
  return `${text}${endsInTrailers ? "\n" : "\n\n"}${LANDING}: ${marks.landing}\n${added.join("")}`;
}

/** Only what follows the last landing line counts: the text before it is a user's. */
export function readLandingTrailers(message: string): LandingTrailers | null {
  const at = message.lastIndexOf(`\n${LANDING}: `);
  if (at < 0) return null;
  const [first = "", ...rest] = message.slice(at + LANDING.length + 3).trimEnd().split("\n");
  // Another tool's squash quotes our messages in its own, with more text after them.
  if (rest.some((line) => !/^[\w-]+: /.test(line))) return null;
  const values = (key: string): string[] =>
    rest.filter((line) => line.startsWith(`${key}: `)).map((line) => line.slice(key.length + 2)).filter(
      isOid,
    );
  return {
    landing: first,
    original: values(KEYS.original),
    covers: values(KEYS.covers),
    restores: values(KEYS.restores),
  };
}
