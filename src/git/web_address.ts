// The web page of a remote repository, as far as its URL and the user's settings for git and ssh tell.
import { toolOutput } from "../system/processes.ts";
import type { GitSettings } from "./settings.ts";

/** Also matches their hosts for port 443, such as ssh.github.com, and aliases such as github.com-work. */
const PUBLIC_FORGE = /(?:^|\.)(github\.com|gitlab\.com|codeberg\.org|bitbucket\.org)(?:[-_][^.]*)?$/i;

/**
 * Such as https://host/owner/name, without credentials. Null for a path. `remote` is a name or a URL, in one of the
 * forms under "GIT URLS" in git-push(1).
 */
export function webAddress(settings: GitSettings, remote: string): URL | null {
  const given = settings.get(`remote.${remote}.pushurl`) ?? settings.get(`remote.${remote}.url`) ?? remote;
  const asGiven = parsed(given);
  // A shorthand such as gh: has no dot. The rewrite of a real host may lead to a mirror, which has no pages.
  const url = asGiven?.hostname.includes(".") ? asGiven : parsed(rewritten(settings, given)) ?? asGiven;
  if (!url) return null;
  const { protocol, host, hostname, pathname } = url;
  // The port of an ssh server is not that of the web server.
  const origin = protocol === "http:" || protocol === "https:"
    ? `${protocol}//${host}`
    : `https://${webHostOf(hostname)}`;
  const page = `${origin}${pathname.replace(/(\.git)?\/*$/, "")}`;
  return URL.canParse(page) ? new URL(page) : null;
}

function parsed(address: string): URL | null {
  const text = address.includes("://") ? address : address.replace(/^([^/:]+):\/?/, "ssh://$1/");
  const url = URL.canParse(text) ? new URL(text) : null;
  return url?.hostname ? url : null;
}

/** The address after the longest `insteadOf` or `pushInsteadOf` that it starts with. */
function rewritten({ entries }: GitSettings, address: string): string {
  const [rule] = entries.flatMap(([key, prefix]) => {
    const base = /^url\.(.*)\.(?:push)?insteadof$/s.exec(key)?.[1];
    return base !== undefined && address.startsWith(prefix) ? { base, prefix } : [];
  }).sort((a, b) => b.prefix.length - a.prefix.length);
  return rule ? rule.base + address.slice(rule.prefix.length) : address;
}

/** `ssh -G` prints the settings for a host, and makes no connection. */
function webHostOf(sshHost: string): string {
  const forgeIn = (host: string): string | undefined => PUBLIC_FORGE.exec(host)?.[1];
  const real = forgeIn(sshHost) ?? /^hostname (\S+)$/m.exec(toolOutput("ssh", ["-G", "--", sshHost]))?.[1] ??
    sshHost;
  // A full name may be sent to a tunnel or an address that serves no pages.
  return forgeIn(real) ?? (sshHost.includes(".") ? sshHost : real);
}
