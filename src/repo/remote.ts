// How long a job waits for a remote, and what it says when the remote fails.
import { DEFAULT_STALL_SECONDS } from "../git/on_demand.ts";
import type { RemoteLimits, RemoteResult } from "../git/remote.ts";
import { type HoldfastError, refusal, type Remedy, remedy } from "../system/errors.ts";
import { quote, withoutCredentials } from "../system/text.ts";
import { type Config, CONFIG_FILE } from "./config.ts";
import type { Context } from "./context.ts";

export function remoteLimits({ options }: Context, { remoteTimeout }: Config): RemoteLimits {
  return { stallSeconds: remoteTimeout ?? DEFAULT_STALL_SECONDS, signal: options.signal };
}

export type RemoteFailure = Pick<RemoteResult, "output" | "fault">;

/** What went wrong with `remote`, in git's or the server's words, and what to do about it. */
export function describeFailure(remote: string, { output, fault }: RemoteFailure): [cause: string, Remedy] {
  const name = withoutCredentials(remote);
  if (fault === "stalled") {
    return [
      `The remote ${name} has stalled. ${output}`,
      remedy(`Try again later. If it is only slow to answer, raise "remoteTimeout" in ${CONFIG_FILE}.`),
    ];
  }
  if (fault === "credentials") {
    return [
      `The login to the remote ${name} failed:\n${output}`,
      remedy(
        "Give a credential helper or an ssh agent a login that may read and push there. Without a terminal " +
          `nothing is asked, so git ls-remote ${quote(name)} must work without a question.`,
      ),
    ];
  }
  return [
    `The remote ${name} could not be reached:\n${output}`,
    remedy("Fix the connection, or whatever else git reports, then run the same command again."),
  ];
}

export function fetchFailed(remote: string, failure: RemoteFailure, ...more: Remedy[]): HoldfastError {
  return refusal("fetch-failed", ...describeFailure(remote, failure), ...more);
}
