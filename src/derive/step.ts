// One attempt at a step: prepares its folder, runs the user's command, and commits the files left there.
import fs from "node:fs";
import { readResultFile, type Reported } from "../cost/result_file.ts";
import { isAbsolute, join, resolve } from "../deps.ts";
import { subjectOf } from "../git/commits.ts";
import type { ObjectStore } from "../git/object_store.ts";
import { exportCommit, filesAt, overlay } from "../git/trees.ts";
import type { Context } from "../repo/context.ts";
import { inBackground } from "../system/async.ts";
import type { Environment } from "../system/environment.ts";
import { explained, HoldfastError, remedy } from "../system/errors.ts";
import { deleteOnOtherThread, exists, lstat, makeFolder, writeFile } from "../system/files.ts";
import { runProgram, tailOf } from "../system/shell.ts";
import { encode, printable, short } from "../system/text.ts";
import { packArtifacts, readArtifacts, unpackArtifacts } from "./artifacts.ts";
import type { StepClaim } from "./derive_proof.ts";
import type { Original, SourceGraph } from "./graph.ts";
import { stepMessage } from "./message.ts";
import type { DeriveSettings } from "./settings.ts";

/** The author of every step. It is fixed, so that the same steps always give the same commit ids. */
const IDENTITY = "holdfast <derive@holdfast.invalid>";

/** What all the steps of a run share. */
export interface RunSetup {
  context: Context;
  graph: SourceGraph;
  store: ObjectStore;
  settings: DeriveSettings;
  scratch: string;
}

export type StepAttempt = { cost: number; claim: StepClaim } | { cost: number; failure: HoldfastError };

interface DeriveStep extends RunSetup {
  original: Original;
  /** The derived commits that stand for the original's parents. */
  bases: string[];
}

/** `deleted` settles once the attempt's folder is gone, so the caller can record the attempt meanwhile. */
export async function attemptStep(
  step: DeriveStep,
): Promise<{ attempt: StepAttempt; deleted: Promise<boolean> }> {
  const folder = fs.mkdtempSync(join(step.scratch, "step-"));
  try {
    return { attempt: await attemptIn(folder, step), deleted: inBackground(deleteOnOtherThread(folder)) };
  } catch (error) {
    await deleteOnOtherThread(folder);
    throw error;
  }
}

async function attemptIn(folder: string, step: DeriveStep): Promise<StepAttempt> {
  const { settings } = step;
  const [cwd, log] = [join(folder, "artifacts"), join(folder, "output")];
  const env = await prepare(step, folder);
  const limits = { timeoutSeconds: settings.timeout, signal: settings.abandon };
  const { passed, outcome } = await runProgram(settings.command, { cwd, env, log, ...limits });
  const { message, cost, fault } = readResultFile(join(folder, "result.json"));
  const problem = !passed ? outcome : !lstat(cwd)?.isDirectory() ? "removed its own folder" : fault;
  if (problem) return { cost, failure: failureOf(step, problem, log) };
  return await commitArtifacts(step, cwd, { message, cost })
    .then((claim) => ({ cost, claim }), (error: unknown) => ({ cost, failure: explained(error) }));
}

async function prepare(step: DeriveStep, folder: string): Promise<Environment> {
  const { context: { repo }, graph, store, settings, scratch, original, bases } = step;
  const at = (name: string): string => join(folder, name);
  const patch = inBackground(store.patch(original.oid, original.parents[0]));
  makeFolder(at("artifacts"));
  makeFolder(at("merged"));
  for (const [position, base] of bases.entries()) {
    const place = position === 0 ? at("artifacts") : at(`merged/${original.parents[position]}`);
    if (position === 0 || !exists(place)) {
      await unpackArtifacts(store, await readArtifacts(store, base), place);
    }
  }
  fs.writeFileSync(at("diff.patch"), await patch);
  const window = graph.window(original.oid, settings.window);
  fs.writeFileSync(at("context.txt"), encode(window.map(logEntry).join("\n")));
  if (settings.checkout) {
    makeFolder(at("source"));
    const source = { commit: original.oid, folder: at("source"), index: at("index") };
    await exportCommit(repo, source, { ownProcessGroup: true });
  }
  return {
    HOLDFAST_COMMIT: original.oid,
    HOLDFAST_PARENTS: original.parents.join(" "),
    HOLDFAST_DIFF: at("diff.patch"),
    HOLDFAST_CONTEXT: at("context.txt"),
    HOLDFAST_MERGED: at("merged"),
    HOLDFAST_SOURCE: settings.checkout ? at("source") : undefined,
    HOLDFAST_REPO: repo.top ?? repo.commonDir,
    HOLDFAST_RESULT: at("result.json"),
    // The temporary folder may lie in a repository, which a step's own git calls must not find.
    GIT_CEILING_DIRECTORIES: scratch,
  };
}

function logEntry({ oid, author, message }: Original): string {
  const [, who = author, seconds = 0] = /^(.*) (\d{1,11}) [+-]\d+$/s.exec(author) ?? [];
  const date = new Date(Number(seconds) * 1000).toISOString().replace(".000", "");
  const body = message.trim().split("\n").map((line) => `    ${line}\n`).join("");
  return `commit ${oid}\nAuthor: ${who}\nDate:   ${date}\n\n${body}`;
}

async function commitArtifacts(step: DeriveStep, folder: string, result: Reported): Promise<StepClaim> {
  const { context, store, original, bases } = step;
  const artifacts = await packArtifacts(store, folder, (path) => {
    context.warn(`A step left ${printable(path)}, which git cannot hold. It is not kept.`);
  });
  const shadowed = await filesAt(store, original.tree, artifacts.keys());
  const identical = [...shadowed.keys()].filter((path) => artifacts.get(path) === shadowed.get(path));
  const tree = await overlay(store, original.tree, artifacts);
  const parents = [...new Set(bases)];
  const text = result.message?.trim() || subjectOf(original);
  const message = stepMessage(text, original.oid, result.cost, identical);
  const derived = await store.writeCommit(
    { tree, parents, message },
    `${IDENTITY} ${original.seconds} +0000`,
  );
  return { original: original.oid, derived, parents, artifacts };
}

function failureOf(step: DeriveStep, problem: string, output: string): HoldfastError {
  const { context: { repo }, settings, original } = step;
  const log = join(repo.stateDir, "logs", `derive-${original.oid}.log`);
  writeFile(log, exists(output) ? fs.readFileSync(output) : "");
  const tail = tailOf(log);
  const misplaced = settings.command.slice(1)
    .find((word) => !isAbsolute(word) && tail.includes(word) && isFile(resolve(repo.cwd, word)));
  const said = tail.trim() ? ` Its output is in ${log}:\n${tail}` : "";
  const subject = printable(subjectOf(original));
  const message = `The step for ${short(original.oid)} (${subject}) ${problem}.${said}`;
  return new HoldfastError("step-failed", message, {
    details: { failed: { commit: original.oid, log } },
    remedies: misplaced
      ? [remedy(`A step runs in a folder of its own: give ${misplaced} as ${resolve(repo.cwd, misplaced)}.`)]
      : [],
  });
}

/** Never throws, even for an argument that is too long to be a file name, such as a script. */
function isFile(path: string): boolean {
  return fs.existsSync(path) && fs.statSync(path).isFile();
}
