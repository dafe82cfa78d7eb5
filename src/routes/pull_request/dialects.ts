// How each forge is asked for a pull request, and how it answers.
import { Buffer } from "node:buffer";
import { branchRef } from "../../git/refs.ts";
import type { SavedPullRequest } from "../../records/journal.ts";
import type { Forge } from "../../repo/config.ts";
import type { Description } from "./description.ts";

/** Gitea decodes a push option that starts with this. An option cannot hold a line break otherwise. */
const ENCODED = "{base64}";

/** GitHub refuses a link that is too long, and does not say from what length. */
const LONGEST_LINK = 2000;

/** Each forge keeps a request's last commit under refs/FOLDER/NUMBER/head, also once its branch is deleted. */
const REQUESTS = {
  gitea: { folder: "pull", page: "pulls" },
  github: { folder: "pull", page: "pull" },
  gitlab: { folder: "merge-requests", page: "-/merge_requests" },
} as const;

/** A remote repository: its page, as its URL tells, and the target's name there. */
interface Site {
  web: URL | null;
  base: string;
}

/** Whether the request has a branch on the remote. Gitea's has none: it is opened by AGit, with a push to refs/for/. */
export function hasBranch({ forge }: SavedPullRequest): boolean {
  return forge !== "gitea";
}

/** Whether the push itself opens the request. */
export function opensByPush({ forge }: SavedPullRequest): boolean {
  return forge === "gitea" || forge === "gitlab";
}

/** The ref to push to, and the push options. */
export function pushFor(
  review: SavedPullRequest,
  { web, base }: Site,
  { title, body }: Description,
): { ref: string; options: string[] } {
  const { forge, branch, sent, ref } = review;
  if (forge === "gitea") {
    const encoded = (text: string): string => `${ENCODED}${Buffer.from(text).toString("base64")}`;
    const options = [
      `topic=${branch}`,
      `title=${title.startsWith(ENCODED) ? encoded(title) : title}`,
      `description=${encoded(body)}`,
      ...sent.length > 1 ? ["force-push=true"] : [],
    ];
    return { ref: `refs/for/${base}`, options };
  }
  // GitLab would overwrite a title and a description that someone has edited, so it gets them only once.
  const texts = ref === undefined ? [`title=${title}`, `description=${forGitLab(body)}`] : [];
  // Unless told, GitLab aims the request of a project that was once forked at that project's parent.
  const project = web ? [`target_project=${web.pathname.slice(1)}`] : [];
  const options = forge === "gitlab" ? ["create", ...project, `target=${base}`, ...texts] : [];
  return { ref: branchRef(branch), options: options.map((option) => `merge_request.${option}`) };
}

/** GitLab reads \n as a line break, and runs a line that starts with a slash as a command, such as /merge. */
function forGitLab(body: string): string {
  return body.replaceAll("\\n", "&#92;n").replace(/^\//gm, "&#47;").replaceAll("\n", "\\n");
}

export function linksIn(output: string): string[] {
  return output.match(/https?:\/\/[^\s"<>\p{Cc}]+/gu) ?? [];
}

/** The ref of the request whose page is `url`. Undefined for any other page. */
export function refOfPage(url: string): string | undefined {
  const [, kind, number] = /\/(pulls?|merge_requests)\/(\d+)$/.exec(url) ?? [];
  return number && `refs/${REQUESTS[kind === "merge_requests" ? "gitlab" : "github"].folder}/${number}/head`;
}

/** The pattern that matches the refs of all requests. */
export function requestRefs({ forge }: SavedPullRequest): string {
  return `refs/${REQUESTS[forge ?? "github"].folder}/*/head`;
}

export function numberOf(requestRef: string): number {
  return Number(requestRef.split("/")[2]);
}

function forgeOf({ forge }: SavedPullRequest, web: URL | null): Forge | undefined {
  return forge ?? (web?.hostname === "github.com" ? "github" : undefined);
}

/** The repository of a page that opens a request. The server named it, so it is surer than the remote's URL. */
function repositoryOfPage(link: string | null | undefined): URL | null {
  const page = /^([^?]*)\/(pull\/new\/|compare\/[^?]*\.\.\.|-\/merge_requests\/new)/.exec(link ?? "")?.[1];
  return page && URL.canParse(page) ? new URL(page) : null;
}

/** The repository as gh takes it in `GH_REPO`: HOST/OWNER/NAME. */
export function repositoryForGh(review: SavedPullRequest, { web }: Site): string | undefined {
  const { host, pathname = "" } = repositoryOfPage(review.url) ?? web ?? {};
  return /^\/[^/]+\/[^/]+$/.test(pathname) ? `${host}${pathname}` : undefined;
}

export function pageOfRef(review: SavedPullRequest, site: Site, ref: string): string | null {
  const web = repositoryOfPage(review.url) ?? site.web;
  const forge = forgeOf(review, web) ?? (review.url?.includes("/pull/new/") ? "github" : undefined);
  const pages = web && forge
    ? `${web.href}/${REQUESTS[forge].page}`
    : /^.*\/pulls(?=\/new\/)/.exec(review.url ?? "")?.[0];
  return pages ? `${pages}/${numberOf(ref)}` : null;
}

/** A page on which a person opens the request: GitHub's, or else the one that the server named in its answer. */
export function pageThatOpens(
  review: SavedPullRequest,
  site: Site,
  { title, body }: Description,
  answer: string,
): string | null {
  const { branch } = review;
  const named = linksIn(answer).find((link) =>
    link.includes(branch) || link.includes(encodeURIComponent(branch))
  );
  const web = repositoryOfPage(named) ?? site.web;
  if (web && forgeOf(review, web) === "github") {
    const range = `${site.base.split("/").map(encodeURIComponent).join("/")}...${branch}`;
    const link = `${web.href}/compare/${range}?${new URLSearchParams({ quick_pull: "1", title })}`;
    const withBody = `${link}&${new URLSearchParams({ body })}`;
    return withBody.length < LONGEST_LINK ? withBody : link;
  }
  return named ?? null;
}
