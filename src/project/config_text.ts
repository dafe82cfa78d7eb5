// The text of a new holdfast.jsonc.
import type { Settings } from "./proposal.ts";

/** Each key with its comment. A key that has an example is shown as a comment where it has no value. */
const KEYS: [key: keyof Settings, comment: string, example?: string | string[]][] = [
  ["target", "The branch that lanes land on."],
  ["check", "Must pass on the merged result, or nothing lands.", "make test"],
  ["checkTimeout", "Seconds before a check that hangs is stopped."],
  [
    "guard",
    "A lane that changes these files must also pass with them unchanged, or a person must allow it.",
    [
      "tests/",
    ],
  ],
  ["setup", "Prepares each new lane, and the checkouts for checks and conflicts.", "make deps"],
  ["setupInputs", "Before a check, setup runs again only if one of these changed. Unset, it always runs.", [
    "Makefile",
  ]],
  ["setupOutputs", "What setup makes from those alone. Checks and new lanes get these as setup left them."],
  ["caches", "Kept from one check to the next. All else that a check writes is deleted."],
  ["copy", "Ignored files to copy into those checkouts first.", [".env"]],
  ["disposable", "Ignored folders to delete with a landed lane. The rest is kept in the trash.", ["build"]],
  ["conflicts", "What resolves a conflict on these files, so that it does not stop a landing."],
  ["forge", 'Where `land --pr` opens pull requests. Add "push": "pr" if every landing needs one.'],
  ["propose", "Opens the pull request for the branch that holdfast has pushed, and prints its URL."],
];

/** `examples` take the place of those above. */
export function configText(settings: Settings, examples: Settings = {}): string {
  // A setting keeps its comma where an example follows, so that the example can be uncommented.
  const last = KEYS.findLast(([key, , example]) => (settings[key] ?? example) !== undefined)?.[0];
  const entries = KEYS.flatMap(([key, comment, example]) => {
    const value = settings[key] ?? examples[key] ?? example;
    if (value === undefined) return [];
    const setting = `"${key}": ${asJson(value)}${key === last ? "" : ","}`;
    return [`  // ${comment}\n  ${settings[key] === undefined ? "// " : ""}${setting}\n`];
  });
  const head = "// Settings for holdfast. They take effect once they are committed on the target.";
  return `${head}\n{\n${entries.join("")}}\n`;
}

function asJson(value: NonNullable<Settings[keyof Settings]>): string {
  if (Array.isArray(value)) return `[${value.map(asJson).join(", ")}]`;
  if (typeof value !== "object") return JSON.stringify(value);
  const rules = Object.entries(value).map(([key, inner]) => `    ${asJson(key)}: ${innerJson(inner)}`);
  return `{\n${rules.join(",\n")}\n  }`;
}

/** A rule for conflicts, or a named check. */
function innerJson(value: string | Record<string, string | string[]>): string {
  if (typeof value === "string") return asJson(value);
  const fields = Object.entries(value).map(([key, inner]) => `${asJson(key)}: ${asJson(inner)}`);
  return fields.length === 1 ? `{ ${fields.join()} }` : `{\n      ${fields.join(",\n      ")}\n    }`;
}
