// Decides whether each agent file is created, updated, removed or kept, and writes the files.
import fs from "node:fs";
import { join } from "../deps.ts";
import { writeAtomically } from "../system/atomic_write.ts";
import { refusal, remedy } from "../system/errors.ts";
import {
  FILE_SIZE_LIMIT,
  foldersAbove,
  lstat,
  readText,
  realPath,
  removeFile,
  removeIfEmpty,
} from "../system/files.ts";
import { linkLeadingOut } from "../system/links.ts";
import { FORMATS } from "./formats.ts";
import type { AgentName } from "./names.ts";
import { authorship, normalised } from "./seal.ts";
import { SKILLS } from "./skills.ts";

/** One file of one agent. */
export interface AgentFile {
  /** The agent that reads it. */
  agent: AgentName;
  /** From the top of the worktree. */
  path: string;
  /** What became of it, or in a dry run, what would. */
  action: "created" | "updated" | "removed" | "unchanged" | "kept";
  /** Why it was kept, or what was left out of it. */
  reason: string | null;
}

export interface PlannedFile extends AgentFile {
  content: string;
}

const REASONS = {
  edited: "you changed it; delete it to get holdfast's again",
  foreign: "holdfast did not write it",
  newer: "a newer holdfast wrote it",
} as const;

/** With `present`, a skill that the worktree has in neither its present nor its former form is left out. */
export function planFiles(
  top: string,
  agents: readonly AgentName[],
  which: "all" | "present",
): PlannedFile[] {
  const files = agents.flatMap((agent) =>
    SKILLS.flatMap((skill) => {
      const { path, content, formerPath } = FORMATS[agent];
      const file = planFile(top, agent, path(skill), content(skill));
      const former = formerPath ? planRemoval(top, agent, formerPath(skill)) : [];
      const isWanted = which === "all" || file.action !== "created" ||
        former.some(({ action }) => action === "removed");
      return [...isWanted ? [file] : [], ...former];
    })
  );
  // Two agents may read the same folder.
  return files.filter(({ path }, at) => files.findIndex((other) => other.path === path) === at);
}

export function planFile(top: string, agent: AgentName, path: string, content: string): PlannedFile {
  return { agent, path, content, ...actionFor(top, path, content) };
}

/** Only a file that is as holdfast wrote it goes. */
function planRemoval(top: string, agent: AgentName, path: string): PlannedFile[] {
  if (!lstat(join(top, path))) return [];
  const isOurs = actionFor(top, path, "").action === "updated";
  const reason = isOurs ? null : "holdfast no longer writes it, and it is not as holdfast wrote it";
  return [{ agent, path, content: "", action: isOurs ? "removed" : "kept", reason }];
}

function actionFor(top: string, path: string, wanted: string): Pick<AgentFile, "action" | "reason"> {
  const stats = lstat(join(top, path));
  if (!stats) return { action: "created", reason: null };
  if (!stats.isFile() || stats.size > FILE_SIZE_LIMIT) return { action: "kept", reason: REASONS.foreign };
  const content = readText(join(top, path)) ?? "";
  if (normalised(content) === wanted) return { action: "unchanged", reason: null };
  const author = authorship(content);
  return author === "ours"
    ? { action: "updated", reason: null }
    : { action: "kept", reason: REASONS[author] };
}

/** Writes the files that are new or out of date, then removes the former ones. It first checks that it can do all that. */
export function applyPlan(top: string, files: PlannedFile[], dryRun: boolean): AgentFile[] {
  const due = files.filter(({ action }) => action === "created" || action === "updated");
  const former = files.filter(({ action }) => action === "removed");
  for (const { path } of [...due, ...former]) refuseUnwritable(top, path);
  for (const { path, content } of dryRun ? [] : due) replaceFile(realPath(join(top, path)), content);
  for (const { path } of dryRun ? [] : former) {
    removeFile(join(top, path));
    // The agent's own folder stays, as the sign that the project uses it.
    for (const folder of foldersAbove(path).slice(1).reverse()) removeIfEmpty(join(top, folder));
  }
  return files.map(({ content: _content, ...file }) => file);
}

/** A settings file may hold secrets, so it keeps its permissions. */
function replaceFile(file: string, content: string): void {
  writeAtomically(file, content, { mode: lstat(file)?.mode });
}

function refuseUnwritable(top: string, path: string): void {
  const present = foldersAbove(path).filter((above) => lstat(join(top, above)));
  const link = linkLeadingOut(top, path);
  const folder = link ?? present.find((above) => !lstat(realPath(join(top, above)))?.isDirectory());
  if (folder === undefined) return fs.accessSync(join(top, present.at(-1) ?? ""), fs.constants.W_OK);
  const problem = link === null ? "is not a folder" : "is a link that leads out of the project";
  throw refusal(
    "in-the-way",
    `${join(top, folder)} ${problem}, so ${path} cannot be written. Nothing changed.`,
    remedy(`Make ${folder} a folder of the project, or run holdfast agents install for other agents only.`),
  );
}
