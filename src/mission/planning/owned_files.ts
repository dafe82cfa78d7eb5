// Matches `owned_files` entries: whether one covers a path, and whether two could cover the same path.
import { isWithin } from "../../system/files.ts";
import { globPattern, globTokens, isGlob, type Pattern } from "../../system/glob.ts";

/** Brace expansion stops at this many globs. Any braces that remain then match everything. */
const MOST_ALTERNATIVES = 256;

function withoutBraces(entry: string): string[] {
  const group = /\{([^{}]*,[^{}]*)\}/;
  let globs = [entry.endsWith("/") ? `${entry}**` : entry];
  while (globs.some((glob) => group.test(glob))) {
    const isTooMany = globs.length > MOST_ALTERNATIVES;
    globs = globs.flatMap((glob) => {
      const choices = isTooMany ? ["**"] : group.exec(glob)?.[1]?.split(",") ?? [""];
      return choices.map((choice) => glob.replace(group, () => choice));
    });
  }
  return globs;
}

/** A test for paths. A plain entry also covers what is below it, and `[id]` also matches itself. */
export function coveredBy(entries: readonly string[]): (path: string) => boolean {
  const globs = entries.flatMap(withoutBraces);
  const patterns = globs.filter(isGlob)
    .flatMap((glob) => [glob, glob.replaceAll("[", "[[]")].map((reading) => globPattern(reading, "path")));
  return (path) =>
    globs.some((glob) => isWithin(path, glob)) || patterns.some((pattern) => pattern.test(path));
}

export function overlap(a: string, b: string): boolean {
  return withoutBraces(a).some((first) =>
    withoutBraces(b).some((second) => {
      if (isGlob(first) && isGlob(second)) return first === second || intersect(first, second);
      const [path, other] = isGlob(first) ? [second, first] : [first, second];
      return isWithin(other, path) || coveredBy([other])(path);
    })
  );
}

/** A glob as an automaton: each state's transitions. Null reads no character. The last state accepts. */
type Automaton = { accepts: Pattern | null; to: number }[][];

const ANYTHING = /^[^]$/u;

function automatonOf(glob: string): Automaton {
  const states: Automaton = [];
  for (const token of globTokens(glob)) {
    const here = states.length;
    if (token === "**/") {
      states.push([{ accepts: null, to: here + 1 }, { accepts: null, to: here + 2 }]);
      states.push([{ accepts: ANYTHING, to: here + 1 }, { accepts: /\//, to: here + 2 }]);
    } else if (token.startsWith("*")) {
      states.push([{ accepts: token === "*" ? /[^/]/ : ANYTHING, to: here }, {
        accepts: null,
        to: here + 1,
      }]);
    } else states.push([{ accepts: globPattern(token, "path"), to: here + 1 }]);
  }
  return [...states, []];
}

/** Whether some path matches both globs. Runs both automata together, on the characters that matter. */
function intersect(a: string, b: string): boolean {
  const [first, second] = [automatonOf(a), automatonOf(b)];
  const named = [...a + b].flatMap((character) => {
    const code = character.charCodeAt(0);
    return [character, String.fromCharCode(code - 1), String.fromCharCode(code + 1)];
  });
  const alphabet = [...new Set(["/", "\x01", ...named])];
  const reached = new Set([0]);
  const reach = (i: number, j: number): unknown => reached.add(i * second.length + j);
  for (const pair of reached) {
    const [i, j] = [Math.floor(pair / second.length), pair % second.length];
    for (const { accepts, to } of second[j] ?? []) if (!accepts) reach(i, to);
    for (const { accepts, to } of first[i] ?? []) {
      if (!accepts) reach(to, j);
      const characters = accepts ? alphabet.filter((character) => accepts.test(character)) : [];
      for (const step of second[j] ?? []) {
        if (characters.some((character) => step.accepts?.test(character))) reach(to, step.to);
      }
    }
  }
  return reached.has(first.length * second.length - 1);
}
