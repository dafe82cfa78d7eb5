// In a partial clone, any git call may start a fetch of the files that it lacks. This ends the call if that fetch stalls.
import { type HoldfastError, refusal, remedy } from "../system/errors.ts";
import { argumentsOf, bytesReadBy, signalWithDescendants, withDescendants } from "../system/processes.ts";

export const DEFAULT_STALL_SECONDS = 60;
const LOOK_EVERY_MS = 500;

export class OnDemandFetches {
  /** The default holds until the target's config has been read, which may itself take a fetch. */
  stallSeconds = DEFAULT_STALL_SECONDS;

  /** Watches the git call `pid` until the returned function is called. */
  watch(pid: number, onStall: (error: HoldfastError) => void): () => void {
    let seen = "";
    let movedAt = performance.now();
    const timer = setInterval(() => {
      const progress = progressBelow(pid);
      if (progress === "" || progress !== seen) movedAt = performance.now();
      seen = progress;
      if (performance.now() - movedAt < this.stallSeconds * 1000) return;
      onStall(stalled(this.stallSeconds));
      signalWithDescendants(pid, "SIGTERM");
    }, LOOK_EVERY_MS);
    return () => clearInterval(timer);
  }
}

/** A text that changes as the fetch gets data. Empty where no such fetch runs, or the system does not tell. */
function progressBelow(pid: number): string {
  const fetch = withDescendants(pid).find((member) =>
    ["fetch", "--filter=blob:none", "--stdin"].every((word) => argumentsOf(member).includes(word))
  );
  return fetch === undefined ? "" : withDescendants(fetch).map(bytesReadBy).join("");
}

function stalled(seconds: number): HoldfastError {
  return refusal(
    "fetch-failed",
    `The remote has stalled. git was fetching files that this partial clone lacks, and nothing came for ${seconds} s.`,
    remedy('Run the same command again later. If the remote is only slow to answer, raise "remoteTimeout".'),
  );
}
