// The web page of a remote repository, as far as its URL tells.
import type { GitSettings } from "./settings.ts";

/**
 * Such as https://host/owner/name, without credentials. Null for a path. `remote` is a name or a URL, in one of the
 * forms under "GIT URLS" in git-push(1).
 */
export function webAddress(settings: GitSettings, remote: string): URL | null {
  const given = settings.get(`remote.${remote}.pushurl`) ?? settings.get(`remote.${remote}.url`) ?? remote;
  const text = given.includes("://") ? given : given.replace(/^([^/:]+):\/?/, "ssh://$1/");
  if (!URL.canParse(text)) return null;
  const { protocol, host, hostname, pathname } = new URL(text);
  // The port of an ssh server is not that of the web server.
  const origin = protocol === "http:" || protocol === "https:"
    ? `${protocol}//${host}`
    : `https://${hostname}`;
  const page = `${origin}${pathname.replace(/(\.git)?\/*$/, "")}`;
  return hostname !== "" && URL.canParse(page) ? new URL(page) : null;
}
