// What a merge has to keep in a file with the `regenerate` rule. It knows how lockfiles write a package's version,
// and no one format.
import { isRecord, parseJson } from "../system/text.ts";
import { changed, mapThree, type ThreeVersions } from "./three_way.ts";

/** The locked versions of each package. */
type Pins = Map<string, Set<string>>;

const VERSION = String.raw`v?\d+(?:\.\d+)+[\w.+-]*`;
/** `name@1.0`, `name 1.0`, `name (1.0)`, `name==1.0` and `name/1.0`. A range such as `name@^1.0` is no pin. */
const INLINE_PIN = new RegExp(String.raw`^["'/]?(?:"[^"]*": \[")?(@?[\w./-]+?)(?:@| \(?|==|/)(${VERSION})`);
const VERSION_FIELD = new RegExp(String.raw`^"?version"?(?: = |:? )["']?(${VERSION})`);
const NAME_FIELD = /^"?name"?(?: = |: )["']?([^"'\s,]+)/;
/** The line that opens a package's block, such as `"node_modules/name": {` or `name@^1.0:`. */
const BLOCK_NAME = /^["']?(?:.*node_modules\/)?(@?[^@"':\s]*)/;

/** A name and a version stand at the start of a line. */
const LONGEST_START = 300;

/** Below this, a JSON lockfile's values are taken whole. */
const DEEPEST = 50;

function pinsOf(text: string): Pins {
  const pins: Pins = new Map();
  const pin = (name: string, version: string): unknown =>
    pins.set(name, (pins.get(name) ?? new Set()).add(version));
  /** The names of the blocks that are open, by indent. A `name` field names the fields beside it. */
  const blocks: { indent: number; name: string }[] = [];
  for (const [row] of text.matchAll(/[^\r\n]+/g)) {
    const line = row.trim().slice(0, LONGEST_START);
    const indent = row.search(/\S/);
    while ((blocks.at(-1)?.indent ?? -1) >= indent && blocks.length > 0) blocks.pop();
    const [version, name, block] = [VERSION_FIELD, NAME_FIELD, BLOCK_NAME].map((field) =>
      field.exec(line)?.[1]
    );
    const [, inlineName, inlineVersion] = INLINE_PIN.exec(line) ?? [];
    if (version !== undefined) pin(blocks.at(-1)?.name ?? "", version);
    else if (name !== undefined) {
      if (blocks.at(-1)?.indent === indent - 0.5) blocks.pop();
      blocks.push({ indent: indent - 0.5, name });
    } else if (inlineName && inlineVersion) pin(inlineName, inlineVersion);
    if (block !== undefined && /:( \{)?$/.test(row.trimEnd())) blocks.push({ indent, name: block });
  }
  return pins;
}

const isLater = (version: string, other: string): boolean =>
  version.localeCompare(other, "en", { numeric: true }) > 0;

/** Why `result` is no sound merge of `texts`, or null if it is one: a side has locked a version, and it has another. */
export function lockfileBreach(texts: ThreeVersions<string>, result: string): string | null {
  const [base, ours, theirs] = mapThree(texts, pinsOf);
  const merged = pinsOf(result);
  for (const [side, other, otherText] of [[theirs, ours, texts[1]], [ours, theirs, texts[2]]] as const) {
    for (const [name, versions] of side) {
      const [old = [], now = [], ofOther = []] = [base, merged, other].map((
        pins,
      ) => [...pins.get(name) ?? []]);
      for (const version of [...versions].filter((one) => !old.includes(one) && !now.includes(one))) {
        const replaced = old.filter((one) => !versions.has(one));
        const isRaise = replaced.every((one) => isLater(version, one));
        if (
          isRaise && now.some((one) => ofOther.includes(one) && !old.includes(one) && isLater(one, version))
        ) continue;
        // The merged manifests may no longer need a package. Only a result that is the other side's file shows a mistake.
        const instead = now.find((one) => !versions.has(one));
        const locked = `one side locked ${name || "the project"} at ${version}`;
        if (instead !== undefined) return `${locked}, and the result has ${instead}`;
        if (result === otherText && old.length === 0) return `${locked}, and the result lacks it`;
      }
    }
  }
  return null;
}

/** Each word and each pin. A package manager moves and rewrites lines, but keeps the names, versions and hashes. */
function factsOf(text: string): Set<string> {
  const facts = new Set(text.match(/[\p{L}\p{N}][\p{L}\p{N}_.+-]*/gu));
  for (const [name, versions] of pinsOf(text)) {
    for (const version of versions) facts.add(`${name} ${version}`);
  }
  return facts;
}

/** The words and pins that a merge of `texts` has and `result` lacks, or that a side has taken out and `result` has. */
export function changesUndone(texts: ThreeVersions<string>, result: string): Set<string> {
  const versions = mapThree(texts, factsOf);
  const merged = factsOf(result);
  const isUndone = (fact: string): boolean => {
    const [base, ours, theirs] = mapThree(versions, (facts) => facts.has(fact));
    return changed([base, ours, theirs]) !== merged.has(fact);
  };
  return new Set(versions.flatMap((facts) => [...facts].filter(isUndone)));
}

/**
 * `result`, with each line that names the checkout in which it was written as the sides have that line. Null where
 * the sides have no such line. npm, for one, names a nameless package after its folder.
 */
export function withoutCheckout(texts: ThreeVersions<string>, result: string, folder: string): string | null {
  const literal = (text: string): string => text.replace(/[^\w\s]/g, "\\$&");
  const at = folder.lastIndexOf("/") + 1;
  // Tools make a package's name of a folder's, with other punctuation.
  const mention = new RegExp(
    `(?:${literal(folder.slice(0, at))})?${folder.slice(at).replace(/[\W_]/g, ".?")}`,
    "i",
  );
  if (!mention.test(result)) return result;
  const versions = mapThree(texts, (text) => text.split("\n"));
  const lines = result.split("\n").map((line) => {
    if (!mention.test(line)) return line;
    const pattern = new RegExp(`^${line.split(mention).map(literal).join(".*")}$`);
    return changed(mapThree(versions, (lines) => {
      const [match, other] = lines.filter((one) => pattern.test(one));
      return other === undefined ? match : undefined;
    }));
  });
  return lines.some((line) => line === undefined || mention.test(line)) ? null : lines.join("\n");
}

/**
 * A start for a package manager: a JSON lockfile with the packages of both sides. Where the sides disagree, it has the
 * target's, and the tool locks the lane's anew. Null for another format.
 */
export function packagesOfBoth(texts: ThreeVersions<string>): string | null {
  const merge = (values: ThreeVersions<unknown>, depth: number): unknown => {
    const [base, target, lane] = values;
    const isOnePackage = isRecord(target) && isRecord(lane) && (depth < 2 || target.version === lane.version);
    if (!isOnePackage || depth > DEEPEST) {
      return JSON.stringify(target) === JSON.stringify(base) ? lane : target;
    }
    const objects = mapThree(values, (value) => new Map(Object.entries(isRecord(value) ? value : {})));
    const keys = [...new Set([...objects[1].keys(), ...objects[2].keys()])];
    return Object.fromEntries(
      keys.map((key) => [key, merge(mapThree(objects, (one) => one.get(key)), depth + 1)]),
    );
  };
  const values = mapThree(texts, parseJson);
  if (!isRecord(values[1]) || !isRecord(values[2])) return null;
  // npm keeps the indentation and the line ends that it finds.
  const [, lineEnd = "\n", indent] = /(\r?\n)([ \t]+)/.exec(texts[1]) ?? [];
  return `${JSON.stringify(merge(values, 0), null, indent)}\n`.replaceAll("\n", lineEnd);
}
