// `setup`: the user's command that makes a checkout fit to work in, for example by installing packages.
// A checkout that has only its tracked files and those of `copy` may get a copy of an earlier run instead.
import { dirname } from "../deps.ts";
import { listUntrackedEntries, readCheckout, readHead, uncommittedPaths } from "../git/checkout.ts";
import { listTreeFiles } from "../git/objects.ts";
import { recordSetupLinks } from "../git/setup_links.ts";
import { type Checkout, gitDirNamedBy } from "../git/worktree_links.ts";
import { listWorktrees } from "../git/worktrees.ts";
import { writeFilesTree } from "../git/write_checkout.ts";
import { clearSetupDue } from "../lane/setup_due.ts";
import { CheckEnvironment } from "../repo/check_environment.ts";
import type { Context } from "../repo/context.ts";
import { isInSomeWorktree } from "../repo/home.ts";
import type { Target } from "../repo/target.ts";
import { hasCode, messageOf, must } from "../system/errors.ts";
import type { ProgramResult } from "../system/shell.ts";
import { listed, sha256 } from "../system/text.ts";
import { type CommandOptions, runCommand } from "./command.ts";
import { type Copy, copyInto, findCopies } from "./copy.ts";
import { hashOfFiles, type Outputs, readSetupInputs, type SetupInputs, watchOutputs } from "./kept_setup.ts";
import {
  addSetupCopy,
  deleteDraft,
  findSetupCopies,
  forgetSetupCopies,
  takeSetupCopy,
} from "./setup_copies.ts";
import { namesCheckout, tieToLane, tieToPlace, watchOtherWork } from "./setup_ties.ts";
import { readSharedHooks, watchingSharedGit } from "./shared_git.ts";

export const PASSED: ProgramResult = { passed: true, outcome: "" };

export interface SetupPlace {
  kind: "lane" | "conflict" | "check";
  checkout: Checkout;
  /** Null where the checkout can neither get nor give a copy. */
  inputs: SetupInputs | null;
  /** Runs `setup` although there is a copy, and replaces that copy. */
  fresh?: boolean;
}

/** `made` is for the check's checkout to keep. It is null unless `setup` made only what `setupOutputs` names. */
export type SetupResult = ProgramResult & { made: Outputs | null };

/** Gives the checkout a copy of what an earlier `setup` made, or else runs `setup`, and keeps a copy if it may. */
export async function setUp(
  context: Context,
  { config }: Target,
  place: SetupPlace,
  options: CommandOptions,
): Promise<SetupResult> {
  const { repo } = context;
  const { setup } = config;
  const { kind, checkout, checkout: { path: folder }, inputs } = place;
  if (setup === undefined) return { ...PASSED, made: null };
  const watched = { what: "setup", folder, isScratch: kind !== "lane" };
  const run = (): Promise<ProgramResult> =>
    runCommand(context, "Running setup", setup, { ...options, cwd: folder });
  if (!inputs) return { ...await watchingSharedGit(context, watched, run), made: null };

  const readOutputs = watchOutputs(context, config, checkout, inputs);
  // In a sandbox or on a full disk there may be no way to copy, and `setup` still has to do its work.
  const withoutCopy = (error: unknown): false => {
    if (hasCode(error, "interrupted")) throw error;
    context.note(`A setup could not be copied: ${messageOf(error)}`);
    return false;
  };
  if (await getCopy(context, place, inputs).catch(withoutCopy)) {
    return { ...PASSED, made: kind === "check" ? await readOutputs() : null };
  }

  const findOtherWork = watchOtherWork(repo, checkout, inputs);
  let hooks = "";
  const result = await watchingSharedGit(context, watched, async () => {
    const result = await run();
    // Afterwards, a hook that names a scratch checkout has been put back.
    hooks = await readSharedHooks(repo);
    return result;
  });
  const made = result.passed ? await readOutputs() : null;
  const keep = async ({ outputs, paths, hasCaches }: Outputs): Promise<void> => {
    const stamp = hashOfFiles(folder, paths);
    const tie = (hasCaches ? `it filled "caches"` : null) ?? await findOtherWork(outputs) ??
      (namesCheckout(hooks, checkout) ? "a git hook names this checkout's path" : null) ??
      await tieToLane(repo, checkout, setup, inputs, outputs) ?? tieToPlace(checkout, paths);
    if (tie === null) {
      const surroundings = { hooks: sha256(hooks), seesWorktrees: seesWorktrees(place, inputs) };
      await addSetupCopy(context, inputs, surroundings, { root: folder, outputs, paths, stamp });
    } else if (kind === "lane") context.noteOnce(`Each new lane runs setup itself, as ${tie}.`);
  };
  // A setup that made nothing here does its work elsewhere, as in a database.
  if (made && made.outputs.length > 0) await keep(made).catch(withoutCopy);
  return { ...result, made };
}

async function getCopy(context: Context, place: SetupPlace, inputs: SetupInputs): Promise<boolean> {
  if (place.fresh) return await forgetSetupCopies(context, inputs).then(() => false);
  const hooks = sha256(await readSharedHooks(context.repo));
  const copies = findSetupCopies(context.repo, inputs, {
    hooks,
    seesWorktrees: seesWorktrees(place, inputs),
  });
  const copy = copies.find(({ differences }) => differences.length === 0);
  const isTaken = copy !== undefined && await takeSetupCopy(context, copy, place.checkout.path);
  if (place.kind !== "lane") return isTaken;
  if (isTaken) {
    context.noteOnce(`Copied ${listed(copy.outputs, 3)} from an earlier setup with the same inputs.`);
  } else if (!copy && copies[0]) {
    context.noteOnce(
      `An earlier setup is not copied, as its environment differs in ${listed(copies[0].differences)}.`,
    );
  }
  return isTaken;
}

function seesWorktrees({ kind, checkout }: SetupPlace, { environment }: SetupInputs): boolean {
  return kind !== "check" &&
    (Object.keys(environment.changes).length > 0 || isInSomeWorktree(dirname(checkout.path)));
}

/** Runs `copy` and `setup` in a lane or a conflict's checkout. Nothing that is there already is replaced. */
export async function copyAndSetUp(
  context: Context,
  target: Target,
  place: Omit<SetupPlace, "inputs">,
  options: CommandOptions,
): Promise<ProgramResult> {
  const { checkout } = place;
  deleteDraft(checkout.path);
  const copies = await findCopies(context, target, checkout.path);
  const inputs = await inputsIfUnused(context, target, checkout, copies);
  copyInto(context, checkout.path, copies, "keep");
  return await setUp(context, target, { ...place, inputs }, options);
}

/** Null where the checkout has a file that git does not track, since `setup` may build on that. */
async function inputsIfUnused(
  context: Context,
  { config }: Target,
  checkout: Checkout,
  copies: Copy[],
): Promise<SetupInputs | null> {
  const { repo } = context;
  if (config.setup === undefined || config.setupInputs === undefined || !config.setupOutputs?.length) {
    return null;
  }
  const state = await readCheckout(repo, checkout, { others: true });
  if (state.untracked.length + state.ignored.length > 0) return null;
  const tree = uncommittedPaths(state).length > 0
    ? await writeFilesTree(repo, checkout, [])
    : await readHead(repo, checkout);
  const [tracked, worktrees] = await Promise.all([listTreeFiles(repo, tree), listWorktrees(repo)]);
  return await readSetupInputs(
    context,
    config,
    { commit: tree, tracked },
    copies,
    new CheckEnvironment(worktrees, config),
  );
}

export async function prepareLane(
  context: Context,
  target: Target,
  folder: string,
  { fresh, ...options }: CommandOptions & { fresh?: boolean },
): Promise<ProgramResult> {
  const lane = { path: folder, gitDir: must(gitDirNamedBy(folder), `the admin folder of ${folder}`) };
  const result = await copyAndSetUp(context, target, { kind: "lane", checkout: lane, fresh }, options);
  if (target.config.setup === undefined) return result;
  if (result.passed) clearSetupDue(lane.gitDir);
  const links = recordSetupLinks(lane, await listUntrackedEntries(context.repo, lane));
  if (links.length > 0) {
    context.note(
      `Setup made links that git does not ignore, and that git add -A would commit: ${listed(links)}. ` +
        "An ignore pattern matches a link only without a slash at its end.",
    );
  }
  return result;
}
