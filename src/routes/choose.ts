// Which route a landing takes.
import { isAncestor } from "../git/commits.ts";
import type { Repository } from "../git/repository.ts";
import type { Journal, SavedOptions } from "../records/journal.ts";
import { type Config, configAt } from "../repo/config.ts";
import type { Target } from "../repo/target.ts";
import { again, type HoldfastError, refusal, remedy } from "../system/errors.ts";
import { LOCAL } from "./local.ts";
import type { Route } from "./route.ts";

/** A push that has begun is settled by the push route, also once the caller has said `--no-push`. */
export async function routeOf({ request, push, phase }: Journal): Promise<Route> {
  if (request.pr) return (await import("./pull_request/pull_request.ts")).PULL_REQUEST;
  return request.push || (push && phase === "publishing") ? (await import("./push.ts")).PUSH : LOCAL;
}

/** The caller's flag, else the config's. With neither, nothing is set, so that a resumed landing keeps its own route. */
export function chooseRoute(
  { push, pr }: { push?: boolean; pr?: boolean },
  config: Config,
): Pick<SavedOptions, "push" | "pr" | "isRouteByConfig"> {
  if (push !== undefined) return { push };
  if (pr) return { pr };
  if (config.push === "pr" && pr === undefined) return { pr: true, isRouteByConfig: true };
  return { push: config.push === true || undefined, isRouteByConfig: pr === undefined || undefined };
}

/** Refuses a route that the config chose, if the newest config that is known here asks for another. */
export async function outdatedRoute(
  repo: Repository,
  { name, tip, config, upstream, pushTo }: Target,
  { push, pr, isRouteByConfig }: SavedOptions,
): Promise<HoldfastError | null> {
  if (!isRouteByConfig) return null;
  const fetched = !pushTo && upstream?.name.endsWith(`/${name}`) && upstream.tip !== tip
    ? upstream
    : undefined;
  const newest = fetched ? await configAt(repo, fetched.tip, fetched.name).catch(() => config) : config;
  if (!newest.push || newest.push === (pr ? "pr" : push)) return null;
  if (fetched && await isAncestor(repo, fetched.tip, tip)) return null;
  return refusal(
    "remote-ahead",
    `${fetched?.name ?? `The newest ${name}`} sets "push": ${JSON.stringify(newest.push)}, ` +
      `and ${name} did not have that when this command began.`,
    again([newest.push === "pr" ? "--pr" : "--push"], "lands by that setting"),
    remedy("Or add --no-push, to land only here."),
  );
}
