// Makes the check's checkout ready for a run. It then holds the commit's files, what `copy` brings, what `setup`
// makes, and the `caches`. All else that an earlier run left is gone.
import { join } from "../deps.ts";
import { type CheckoutState, readCheckout } from "../git/checkout.ts";
import { listTreeFiles } from "../git/objects.ts";
import type { Repository } from "../git/repository.ts";
import type { Checkout } from "../git/worktree_links.ts";
import type { CheckEnvironment } from "../repo/check_environment.ts";
import type { Context } from "../repo/context.ts";
import { allBut, findNamed } from "../repo/patterns.ts";
import type { Target } from "../repo/target.ts";
import { inBackground } from "../system/async.ts";
import { deleteOwnFolder, isWithin } from "../system/files.ts";
import type { ProgramResult } from "../system/shell.ts";
import { listed } from "../system/text.ts";
import { type CheckedOut, checkOutClean } from "./check_checkout.ts";
import type { CommandOptions } from "./command.ts";
import { type Copy, copyInto, findCopies } from "./copy.ts";
import { findKeptOutputs, keepSetup, readSetupInputs } from "./kept_setup.ts";
import { refuseLeadingBack } from "./leading_back.ts";
import { listOthers } from "./others.ts";
import { readRecord, updateRecord } from "./record.ts";
import { resetScratch } from "./scratch.ts";
import { PASSED, setUp } from "./setup.ts";

/** What a run may take over from earlier ones. */
export type Reuse = "setup-and-caches" | "setup" | "nothing";

/** The check's checkout, holding exactly one commit. */
export interface ReadyCheckout {
  checkout: Checkout;
  /** How it looked to git before the check. */
  state: CheckoutState;
  setup: ProgramResult;
  /** It has paths of `caches` from an earlier run. */
  hasCaches: boolean;
  /** There is no `setup`, or all that it made comes from `setupInputs` alone. */
  isSetupKept: boolean;
}

export interface PrepareOptions extends CommandOptions {
  reuse: Reuse;
  environment: CheckEnvironment;
  /** The caller holds this slot's lock. */
  slot: number;
}

/** Checks `commit` out, and runs `copy`, and `setup` if it is due. */
export async function prepareCheckCheckout(
  context: Context,
  target: Target,
  commit: string,
  { reuse, environment, slot, ...options }: PrepareOptions,
): Promise<ReadyCheckout> {
  const { repo } = context;
  const { config } = target;
  const listing = inBackground(listTreeFiles(repo, commit));
  const { ready, inputs, kept } = await checkOutClean(context, { ...target, slot }, commit, async (fresh) => {
    const tracked = await listing;
    const { checkout, checkout: { path: folder, gitDir } } = fresh;
    const copies = await findCopies(context, target, folder);
    refuseLeadingBack(copies);
    const inputs = await readSetupInputs(context, config, { commit, tracked }, copies, environment);
    // `setup` may have filled the caches, so it does not outlast them.
    const mayKeepSetup = reuse === "setup-and-caches" || (reuse === "setup" && !config.caches?.length);
    const kept = inputs && mayKeepSetup ? findKeptOutputs(checkout, inputs) : null;
    if (!kept && readRecord(gitDir)?.keptSetup) updateRecord(gitDir, { keptSetup: undefined });

    const leftovers = [
      ...allBut(folder, listOthers(folder, tracked), kept?.outputs ?? []),
      ...kept?.added ?? [],
    ];
    const caches = reuse === "setup-and-caches"
      ? await findNamed(repo, folder, leftovers, config.caches)
      : [];
    const due = copies.filter(({ path }) => !kept?.outputs.some((output) => isWithin(path, output)));
    const state = await replaceOthers(context, fresh, commit, allBut(folder, leftovers, caches), due);
    const ready = { checkout, state, setup: PASSED, hasCaches: caches.length > 0, isSetupKept: true };
    return { ready, inputs, kept };
  });
  if (kept || config.setup === undefined) return ready;

  const { checkout, state: before } = ready;
  const place = { kind: "check", checkout, inputs, fresh: reuse === "nothing" } as const;
  const { made, ...setup } = await setUp(context, target, place, options);
  if (!setup.passed) return { ...ready, setup, isSetupKept: false };
  const changed = await changedTrackedFiles(repo, checkout, before);
  if (changed.length > 0) {
    const files = listed(changed);
    context.warn(
      `Setup changed tracked files: ${files}. They were put back, so the check sees what will land.`,
    );
  }
  const state = await resetScratch(repo, checkout, commit);
  if (inputs && made) keepSetup(checkout, inputs, made);
  return { ...ready, state, setup, isSetupKept: !!(inputs && made) };
}

/** Another kept checkout, `name`, with `commit` and the files of `copy`, but no setup. The caller holds its lock. */
export function cleanCheckout(
  context: Context,
  name: string,
  target: Target,
  commit: string,
): Promise<CheckedOut> {
  return checkOutClean(context, { ...target, name }, commit, async (fresh) => {
    const { checkout } = fresh;
    const others = listOthers(checkout.path, await listTreeFiles(context.repo, commit));
    const copies = await findCopies(context, target, checkout.path);
    return { checkout, state: await replaceOthers(context, fresh, commit, others, copies) };
  });
}

/** Deletes `leftovers`, and brings `copies`. Where the commit tracks one of those paths, the commit wins. */
async function replaceOthers(
  context: Context,
  { checkout, state }: CheckedOut,
  commit: string,
  leftovers: string[],
  copies: Copy[],
): Promise<CheckoutState> {
  for (const path of leftovers) deleteOwnFolder(join(checkout.path, path));
  copyInto(context, checkout.path, copies, "replace");
  return leftovers.length + copies.length > 0 ? await resetScratch(context.repo, checkout, commit) : state;
}

/** The tracked files that a command has changed since `before`. Some files look edited in any checkout. */
export async function changedTrackedFiles(
  repo: Repository,
  checkout: Checkout,
  before: CheckoutState,
): Promise<string[]> {
  const { staged, edited } = await readCheckout(repo, checkout);
  return [...new Set([...staged.keys(), ...edited])].filter((path) => !before.edited.has(path)).sort();
}
