// Decides whether each agent file is created, updated or kept, and writes the files.
import fs from "node:fs";
import { join } from "../deps.ts";
import { writeAtomically } from "../system/atomic_write.ts";
import { refusal, remedy } from "../system/errors.ts";
import { FILE_SIZE_LIMIT, foldersAbove, lstat, readText, realPath } from "../system/files.ts";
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
  action: "created" | "updated" | "unchanged" | "kept";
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

export function planFiles(top: string, agents: readonly AgentName[]): PlannedFile[] {
  return agents.flatMap((agent) =>
    SKILLS.map((skill) => {
      const [path, content] = [FORMATS[agent].path(skill), FORMATS[agent].content(skill)];
      return { agent, path, content, ...actionFor(top, path, content) };
    })
  );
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

/** Writes the files that are new or out of date. It first checks that all of them can be written. */
export function applyPlan(top: string, files: PlannedFile[], dryRun: boolean): AgentFile[] {
  const due = files.filter(({ action }) => action === "created" || action === "updated");
  for (const { path } of due) refuseUnwritable(top, path);
  for (const { path, content } of dryRun ? [] : due) replaceFile(realPath(join(top, path)), content);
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
