// Tests that compare today's holdfast with the last release.
import { hasLastRelease, lastRelease, NO_HISTORY } from "../../scripts/last_release.ts";
import { BINARY, test } from "./sandbox.ts";

const IS_SKIPPED = !Deno.env.get("HOLDFAST_NEEDS_TOOLS") && !hasLastRelease();
if (IS_SKIPPED) console.warn(`${NO_HISTORY} The tests that need it are skipped.`);

/**
 * A test whose body also gets the release, as `{ folder, binary }`. Without the repository's history it is
 * skipped, and says so. With HOLDFAST_NEEDS_TOOLS it fails there.
 */
export function releaseTest(name, body) {
  test(name, (box) => body(box, lastRelease()), { ignore: IS_SKIPPED });
}

/** Runs `action` with the release as the sandbox's holdfast, and returns its result. */
export function asRelease(box, action) {
  box.binary = lastRelease().binary;
  try {
    return action();
  } finally {
    box.binary = BINARY;
  }
}
