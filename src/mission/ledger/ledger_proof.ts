// Verifies a commit to a mission's files before it is published: it may change only the declared paths,
// and must keep every earlier event and verdict.
import { issueProof, type Proof } from "../../claim/proof.ts";
import { lookUpCommits } from "../../git/commits.ts";
import { byPath, changesBetween, diffCommits } from "../../git/diff.ts";
import { branchRef } from "../../git/refs.ts";
import type { Repository } from "../../git/repository.ts";
import { refusal, REPORT_FAULT } from "../../system/errors.ts";
import { listed } from "../../system/text.ts";
import { isSameRow, parseLog } from "../files/events.ts";
import { LEDGER_FILES, LOG } from "../files/file_names.ts";
import { copiesOf, type Folder } from "../files/folders.ts";
import { type IssueRow, parseMatrix } from "../files/matrix.ts";
import { collectFault, describeProblem, type MissionProblem } from "../files/source_file.ts";

export interface LedgerMove {
  branch: string;
  from: string;
  to: string;
  /** The mission's folder. */
  folder: string;
  paths: readonly string[];
  /** The issues whose rows may change. */
  issues?: readonly string[];
}

function unproven(branch: string, fault: string): Error {
  return refusal(
    "unverified",
    `The commit built for ${branch} was not published: ${fault}.`,
    REPORT_FAULT,
  );
}

export async function proveLedgerMove(repo: Repository, move: LedgerMove): Promise<Proof> {
  const { branch, from, to, folder: path } = move;
  const [commits, changes, { before, after }] = await Promise.all([
    lookUpCommits(repo, [to]),
    changesBetween(repo, from, to),
    copiesOf(repo, path, { before: { branch, tip: from }, after: { branch, tip: to } }),
  ]);
  if (commits.get(to)?.parents[0] !== from) throw unproven(branch, "it does not follow the tip");
  const declared = new Set(move.paths);
  const undeclared = changes.map((change) => change.path).filter((changed) => !declared.has(changed));
  if (undeclared.length > 0) throw unproven(branch, `it also changes ${listed(undeclared)}`);
  const lost = lostRows(before, after, move.issues);
  if (lost.length > 0) throw unproven(branch, `it loses or alters ${listed(lost)}`);
  return issueProof(branchRef(branch), from, to);
}

/** The events and verdicts of `before` that `after` lacks, and any parse faults that are new in `after`. */
function lostRows(before: Folder, after: Folder, mayChange: readonly string[] = []): string[] {
  const read = ({ files }: Folder, problems: MissionProblem[] = []) => ({
    events: new Map(parseLog(files.get(LOG), problems).rows.map((event) => [event.key, event])),
    issues: collectFault(problems, () => parseMatrix(files)) ?? [],
    problems,
  });
  const [old, now] = [read(before), read(after)];
  const issues = new Set(now.issues.map((row) => JSON.stringify(row)));
  return [
    ...now.problems.slice(old.problems.length).map(describeProblem),
    ...[...old.events.values()].filter(({ key, line, row }) => {
      const kept = now.events.get(key);
      return !kept || (kept.line !== line && !isSameRow(kept.row, row));
    }).map(({ key }) => key),
    ...old.issues.filter((row) => !mayChange.includes(row.issue) && !issues.has(JSON.stringify(row)))
      .map(({ issue }) => issue),
  ];
}

/** Verifies a commit that takes in the ledger from `carried` to `tip`: all of it if `isWhole`, else its rows. */
export async function proveCarry(
  repo: Repository,
  move: Omit<LedgerMove, "paths" | "issues">,
  { carried, tip, isWhole }: { carried: string; tip: string; isWhole: boolean },
): Promise<Proof> {
  const { branch, from, to, folder } = move;
  const [[late = [], ours = [], missing = []], { base, ledger, after }] = await Promise.all([
    diffCommits(repo, [[carried, tip], [carried, from], [tip, to]]),
    copiesOf(repo, folder, {
      base: { branch, tip: carried },
      ledger: { branch, tip },
      after: { branch, tip: to },
    }),
  ]);
  const rowsOf = ({ files }: Folder): IssueRow[] => collectFault([], () => parseMatrix(files)) ?? [];
  const earlier = new Set(rowsOf(base).map((row) => JSON.stringify(row)));
  const issuesThat = (areNew: boolean): string[] =>
    rowsOf(ledger).filter((row) => earlier.has(JSON.stringify(row)) !== areNew).map(({ issue }) => issue);

  const ledgerPaths = LEDGER_FILES.map((name) => `${folder}/${name}`);
  const others = isWhole ? late.map(({ path }) => path).filter((path) => !ledgerPaths.includes(path)) : [];
  const [contested, differing] = [byPath(ours), byPath(missing)];
  const lost = [
    ...lostRows(ledger, after, issuesThat(false)),
    ...others.filter((path) => !contested.has(path) && differing.has(path)),
  ];
  if (lost.length > 0) throw unproven(branch, `it does not carry ${listed(lost)}`);
  return await proveLedgerMove(repo, {
    ...move,
    paths: [...ledgerPaths, ...others],
    issues: issuesThat(true),
  });
}
