// The one answer to "which branch is the target?".
import { callersConfig, type Config, CONFIG_FILE, configAt } from "./config.ts";
import { refusal, remedy } from "../system/errors.ts";
import { branchName, branchRef, HEADS, type Refs } from "../git/refs.ts";
import type { Repository } from "../git/repository.ts";
import { closest, listed, quote } from "../system/text.ts";

const USUAL_NAMES = ["main", "master", "trunk"];

export interface Target {
  name: string;
  ref: string;
  tip: string;
  /** As committed at `tip`, so that a lane cannot replace its own gate. */
  config: Config;
}

/** `given` is the first of: `--target`, the open landing's, the mission's. */
export async function resolveTarget(repo: Repository, refs: Refs, given?: string): Promise<Target> {
  const name = await targetName(repo, refs, given);
  const tip = refs.branch(name);
  if (tip === undefined) throw unknownTarget(refs, name);
  return { name, ref: branchRef(name), tip, config: await configAt(repo, tip, name) };
}

export async function targetName(repo: Repository, refs: Refs, given?: string): Promise<string> {
  const name = branchName(given ?? await defaultTarget(repo, refs));
  return branchName(refs.links.get(branchRef(name)) ?? name);
}

async function defaultTarget(repo: Repository, refs: Refs): Promise<string> {
  const { target, remote } = await callersConfig(repo);
  if (target !== undefined) return target;
  const remoteHead = refs.links.get(`refs/remotes/${remote}/HEAD`);
  if (remoteHead) return remoteHead.slice(`refs/remotes/${remote}/`.length);
  const found = USUAL_NAMES.filter((name) => refs.branch(name) !== undefined);
  if (found[0] && found.length === 1) return found[0];
  throw refusal(
    "no-target",
    found.length > 1
      ? `The target is not clear: it could be any of ${listed(found)}.`
      : `The target is not clear: there is no branch ${USUAL_NAMES.join(", ")}.`,
    remedy(`Name it with --target BRANCH, or as "target" in ${CONFIG_FILE}.`),
  );
}

function unknownTarget(refs: Refs, name: string): Error {
  const remote = [...refs.under("refs/remotes/").keys()].find((ref) =>
    ref.slice(ref.indexOf("/") + 1) === name
  );
  const meant = closest(name, refs.under(HEADS).keys());
  return refusal(
    "no-target",
    `There is no branch ${name} to use as the target.${meant ? ` Did you mean ${meant}?` : ""}`,
    remote
      ? remedy(`git branch --track -- ${quote(name)} ${quote(remote)}`, "makes it from the remote's branch")
      : remedy("Name a branch that has commits with --target BRANCH."),
  );
}
