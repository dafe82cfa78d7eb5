// What an oracle throws, and how the script that repeats a fault begins.

/** A broken promise. `kind` names it, and stays the same while a sequence is shrunk. */
export class Fault extends Error {
  constructor(kind, detail) {
    super(`${kind}: ${detail}`);
    this.kind = kind;
  }
}

export function expect(holds, kind, detail) {
  if (!holds) throw new Fault(kind, detail);
}

export function expectNone(found, kind, detail = "") {
  expect(found.length === 0, kind, `${detail} ${found.join(", ")}`.trim());
}

/** Names the fault, and enters a new temporary folder with a sealed git. */
export const scriptHead = (fault) =>
  `#!/bin/sh
# ${fault.message.replaceAll("\n", "\n# ")}
ROOT=$(mktemp -d) && cd "$ROOT" || exit
export HOME="$ROOT" GIT_CONFIG_NOSYSTEM=1
git config --global user.name Test && git config --global user.email test@example.com`;
