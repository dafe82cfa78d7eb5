// Looks on the remote for reviews that another clone pushed and that have not been pulled here.
import { isAncestor } from "../../git/commits.ts";
import { branchRef } from "../../git/refs.ts";
import { fetchTip } from "../../git/remote_tip.ts";
import { remoteLimits } from "../../repo/remote.ts";
import { refusal, remedy } from "../../system/errors.ts";
import { parseLog } from "../files/events.ts";
import { LOG } from "../files/file_names.ts";
import { committedFolders } from "../files/folders.ts";
import { parsedOrRefused } from "../files/source_file.ts";
import { hasPassed } from "../files/states.ts";
import type { Mission } from "../mission.ts";

/** Refuses if a package is approved here, but an event that only the remote has takes the approval back. */
export async function refuseRemoteRejections(mission: Mission): Promise<void> {
  const { packages, states } = await remoteRejections(mission);
  if (packages.length === 0) return;
  const { branch } = mission.ledgerBranch();
  const theirs = `${mission.snapshot.config.remote}/${branch}`;
  throw refusal(
    "not-approved",
    `Approved here, but not approved on ${theirs}: ${states}.`,
    remedy(
      `Pull ${theirs} into ${branch}, keeping the rows of both sides in ${LOG}, and answer that review.`,
    ),
  );
}

/** Those packages, and their states on the remote as text. */
export async function remoteRejections(mission: Mission): Promise<{ packages: string[]; states: string }> {
  const { repo, context, snapshot: { refs, config } } = mission;
  const { remote } = config;
  const { branch, tip } = mission.ledgerBranch();
  const asked = repo.settings.subsections("remote", "url").has(remote)
    ? (await fetchTip(repo, remote, branchRef(branch), {
      ...remoteLimits(context, config),
      isUnattended: true,
    })).tip
    : null;
  if (asked === undefined) {
    context.warn(`${remote} did not answer, so its ${branch} counts as it was last fetched.`);
  }
  const theirs = asked ?? refs.tips.get(`refs/remotes/${remote}/${branch}`);
  if (theirs === undefined || await isAncestor(repo, theirs, tip)) return { packages: [], states: "" };

  const place = { branch: `${remote}/${branch}`, tip: theirs };
  const [folder] = await committedFolders(repo, [{ place, path: mission.folder }]);
  const log = parsedOrRefused(mission.slug, (problems) => parseLog(folder?.files.get(LOG), problems));
  const known = new Set(mission.log.rows.map(({ key }) => key));
  const rejected = [...log.histories.keys()].filter((wp) =>
    mission.log.stateOf(wp) === "approved" && !hasPassed(log.stateOf(wp)) &&
    !known.has(log.lastEvent(wp)?.id ?? "")
  );
  return { packages: rejected, states: log.withStates(rejected) };
}
