// The title and the body of a pull request, made from the lanes' commits.
import { publicName } from "../../audit/lanes.ts";
import { fillTemplate, leadingCommit } from "../../build/messages.ts";
import { type Commit, subjectOf } from "../../git/commits.ts";
import { ownCommits } from "../../git/pull_requests.ts";
import type { Repository } from "../../git/repository.ts";
import { claimedLanes, type Journal } from "../../records/journal.ts";
import { count, listed, printable, truncated } from "../../system/text.ts";

/** Gitea and GitLab take titles of up to 255 characters. */
const LONGEST_TITLE = 200;
/** A push option has to fit one packet of 65,516 bytes, also after it has been encoded. */
const LONGEST_BODY = 10_000;
const MOST_COMMITS_LISTED = 200;

export interface Description {
  /** One line. */
  title: string;
  /** Markdown. */
  body: string;
}

interface LaneCommits {
  name: string;
  /** Oldest first, without merges. */
  commits: Commit[];
}

export async function describe(repo: Repository, journal: Journal): Promise<Description> {
  const lanes = await commitsByLane(repo, journal);
  const commits = lanes.flatMap((lane) => lane.commits);
  const leading = leadingCommit(commits);
  const names = listed(lanes.map(({ name }) => name), 5);
  const values = { lane: names, subject: leading ? subjectOf(leading) : "", target: journal.target };
  // `-m` speaks for the whole request, and so does the message of its only commit.
  const message = fillTemplate(journal.request.message ?? "", values).trim() ||
    (commits.length === 1 ? leading?.message.trim() : "") ||
    "";
  const title = subjectOf({ message }) ||
    (lanes.length === 1 && leading && commits.length > 1
      ? `${subjectOf(leading)} (and ${count(commits.length - 1, "more commit")})`
      : `Land ${names}`);
  const paragraphs = [
    message.split("\n").slice(1).join("\n").trim(),
    ...lanes.map(({ name, commits }) =>
      [`Lane ${name}:`, ...commits.map((commit) => `- ${subjectOf(commit)}`)].join("\n")
    ),
  ];
  const text = paragraphs.filter(Boolean).join("\n\n").replaceAll("\t", "    ").split(/\r?\n/).map(printable)
    .join("\n");
  const shortened = text.length > LONGEST_BODY ? `${text.slice(0, LONGEST_BODY)}…` : text;
  return {
    title: truncated(printable(title), LONGEST_TITLE),
    body: `${shortened}\n\nOpened by holdfast, as landing ${journal.id}.`.trimStart(),
  };
}

/** A commit is listed under the first lane that has it. */
async function commitsByLane(repo: Repository, journal: Journal): Promise<LaneCommits[]> {
  const listedAlready = [journal.before, ...journal.claim?.lanes.flatMap(({ copied }) => copied ?? []) ?? []];
  const lanes: LaneCommits[] = [];
  let amount = 0;
  for (const { name, tip } of claimedLanes(journal)) {
    const commits = amount < MOST_COMMITS_LISTED ? await ownCommits(repo, tip, listedAlready) : [];
    lanes.push({ name: publicName(name), commits });
    listedAlready.push(tip);
    amount += commits.length;
  }
  return lanes;
}
