// A pass of `holdfast check`, remembered so that the landing which follows need not run the check again.
import { join } from "../deps.ts";
import type { Repository } from "../git/repository.ts";
import { check } from "./check.ts";
import type { Context } from "../repo/context.ts";
import type { Target } from "../repo/target.ts";
import { logsFolder } from "../scratch/check.ts";
import { findCopies } from "../scratch/copy.ts";
import { fileStamp, realPath, removeFile, walk } from "../system/files.ts";
import { readState, type StateFormat, writeAtomically } from "../system/state_file.ts";
import { fileKey } from "../system/text.ts";
import { checkCommandOf } from "./plan_summary.ts";
import type { Checked, Landing, Planned, Refused, Verified } from "./states.ts";

const VALID_FOR_MS = 60 * 60 * 1000;

interface Pass {
  format: number;
  /** When the check ended, in ISO 8601. */
  at: string;
  /** Stands for the files that `copy` brought. */
  copies: string;
}

export const PASS: StateFormat<Pass> = {
  version: 1,
  isWhole: (value): value is Record<string, unknown> & Pass =>
    typeof value.at === "string" && typeof value.copies === "string",
};

/** The name stands for all that a check can see. The target's tip covers `setup` and the other keys of the config. */
function passPath(repo: Repository, { journal, claim, built, planned: { plan } }: Verified): string {
  const { strategy, request: { message } } = journal;
  const lanes = claim.lanes.map(({ name, tip }) => [name, tip]);
  const seen = [
    claim.ref,
    claim.before,
    lanes,
    strategy,
    message,
    checkCommandOf(journal, plan.target),
    built.candidate.tree,
  ];
  return join(logsFolder(repo), `pass-${fileKey(JSON.stringify(seen))}.json`);
}

/** Changes whenever a file that `copy` names is written, replaced, added or removed. */
async function stampOfCopies(context: Context, target: Target): Promise<string> {
  const roots = (await findCopies(context, target, "")).map(({ source, path }) =>
    realPath(join(source, path))
  );
  const files = roots.flatMap((root) => [root, ...Array.from(walk(root), ({ path }) => join(root, path))]);
  return fileKey(JSON.stringify(files.map((file) => [file, fileStamp(realPath(file))])));
}

/** Runs the check phase for `holdfast check`. A pass is remembered, and any earlier one is forgotten. */
export async function checkAndRemember(
  landing: Landing,
  verified: Verified,
): Promise<Checked | Planned | Refused> {
  const { repo } = landing.context;
  const path = passPath(repo, verified);
  removeFile(path);
  const copies = await stampOfCopies(landing.context, verified.planned.plan.target);
  const next = await check(landing, verified);
  if (next.kind === "checked" && next.hasRunCheck) {
    const pass: Pass = { format: PASS.version, at: new Date().toISOString(), copies };
    writeAtomically(path, JSON.stringify(pass), { durable: false });
  }
  return next;
}

export async function hasRecentPass(context: Context, verified: Verified): Promise<boolean> {
  const read = readState(passPath(context.repo, verified), PASS);
  if (read.kind !== "read") return false;
  const age = Date.now() - Date.parse(read.state.at);
  return age >= 0 && age < VALID_FOR_MS &&
    read.state.copies === await stampOfCopies(context, verified.planned.plan.target);
}
