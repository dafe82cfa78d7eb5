// The one answer to "where does --push send the target?": where `git push` would, unless holdfast.jsonc says.
import { branchName, branchRef, HEADS } from "../git/refs.ts";
import type { GitSettings } from "../git/settings.ts";
import { CONFIG_FILE } from "../repo/config.ts";
import type { Target } from "../repo/target.ts";
import { type HoldfastError, refusal, type Remedy, remedy } from "../system/errors.ts";
import { quote, withoutCredentials } from "../system/text.ts";

export interface Destination {
  /** A remote's name, or a URL. */
  remote: string;
  /** The branch there. */
  branch: string;
}

/** `settings` are those of the target's checkout. Refuses where `git push` would not know which branch is meant. */
export function pushDestination(settings: GitSettings, { name, config, pushTo }: Target): Destination {
  // The fetch may have brought a new config, but the push must go to the branch that was fetched.
  if (pushTo) return { remote: pushTo.remote, branch: pushTo.branch };
  if (config.isRemoteSet) return { remote: config.remote, branch: name };
  // "." is this repository, where a push would move a branch past the checks of a landing.
  const named = (key: string): string | undefined => settings.get(key)?.replace(/^\.$/, "") || undefined;
  const remotes = [...settings.subsections("remote", "url").keys()];
  const tracked = named(`branch.${name}.remote`);
  const remote = named(`branch.${name}.pushremote`) ?? named("remote.pushdefault") ?? tracked ??
    (remotes.length === 1 ? remotes[0] : undefined) ?? config.remote;

  const ref = mappedByRefspecs(settings.all(`remote.${remote}.push`), name) ??
    chosenByPushDefault(settings, name, remote, tracked);
  if (ref.startsWith("refs/") && !ref.startsWith(HEADS)) {
    throw unclear(
      name,
      remote,
      `git is set to push ${name} to ${ref} on ${shownRemote(remote)}, which is not a branch.`,
    );
  }
  return { remote, branch: branchName(ref) };
}

/** Where the first fitting `remote.NAME.push` sends a branch. See <refspec> in git-push(1). */
function mappedByRefspecs(refspecs: string[], name: string): string | undefined {
  const ref = branchRef(name);
  for (const refspec of refspecs) {
    const [from = "", to = from] = refspec.replace(/^\+/, "").split(":");
    if ([ref, `heads/${name}`, name, "HEAD", "@"].includes(from)) return to === from ? ref : to;
    const [before = "", after] = from.split("*");
    if (after === undefined || !ref.startsWith(before) || !ref.slice(before.length).endsWith(after)) continue;
    return to.replace("*", () => ref.slice(before.length, ref.length - after.length));
  }
}

function chosenByPushDefault(settings: GitSettings, name: string, remote: string, tracked?: string): string {
  const mode = settings.get("push.default") ?? "simple";
  const upstreams = tracked === undefined ? [] : settings.all(`branch.${name}.merge`).map(branchName);
  const [upstream = name] = upstreams;
  const followsUpstream = mode === "upstream" || mode === "tracking";
  if (upstreams.every((one) => one === name) || settings.isOn(`remote.${remote}.mirror`)) return name;
  if (!followsUpstream && (mode !== "simple" || remote !== tracked)) return name;
  if (followsUpstream && remote === tracked && upstreams.length === 1) return upstream;

  const isSettledByMode = remote === tracked && upstreams.length === 1;
  throw unclear(
    name,
    remote,
    `${name} tracks ${upstreams.join(" and ")} on ${
      shownRemote(tracked ?? remote)
    }, so with push.default=${mode} ` +
      `git push does not know which branch of ${shownRemote(remote)} to update.`,
    ...isSettledByMode ? [remedy("git config push.default upstream", `pushes to ${upstream}`)] : [],
    remedy("git config push.default current", `pushes to ${name}`),
  );
}

function unclear(name: string, remote: string, message: string, ...remedies: Remedy[]): HoldfastError {
  return refusal(
    "no-destination",
    message,
    ...remedies,
    remedy(
      `To push to its branch ${name} whatever git says, set "remote" to ${
        quote(shownRemote(remote))
      } in ${CONFIG_FILE}.`,
    ),
    remedy("Or land without --push."),
  );
}

/** A remote's name or URL, without the user name and password that a URL may hold. */
export function shownRemote(remote: string): string {
  return withoutCredentials(remote);
}

/** "origin", or "trunk on origin" where the branch has another name there. */
export function shownDestination({ remote, branch }: Destination, target: Target): string {
  return branch === target.name ? shownRemote(remote) : `${branch} on ${shownRemote(remote)}`;
}
