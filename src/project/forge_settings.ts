// The settings for pull requests that `init` proposes, going by the name of the remote's host.
import type { Repository } from "../git/repository.ts";
import { webAddress } from "../git/web_address.ts";
import type { Config, Forge } from "../repo/config.ts";
import type { Target } from "../repo/target.ts";

const HOSTS: [Forge, RegExp][] = [
  ["github", /(^|\.)github\.|\.ghe\.com$/],
  ["gitlab", /(^|\.)gitlab\./],
  ["gitea", /(^|\.)(gitea|forgejo)\.|^codeberg\.org$/],
];

const PROPOSE_WITH_GH = 'gh pr create --head "$HOLDFAST_BRANCH" --base "$HOLDFAST_TARGET" ' +
  '--title "$HOLDFAST_TITLE" --body-file "$HOLDFAST_BODY_FILE"';

export function forgeSettings({ settings }: Repository, target: Target): Pick<Config, "forge" | "propose"> {
  const remote = settings.get(`branch.${target.name}.remote`) ?? target.config.remote;
  const host = webAddress(settings, remote)?.hostname ?? "";
  const forge = HOSTS.find(([, pattern]) => pattern.test(host))?.[0];
  return { forge, propose: forge === "github" ? PROPOSE_WITH_GH : undefined };
}
