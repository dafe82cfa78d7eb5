// `agents install --hooks`: adds holdfast's hooks to an agent's settings file, and keeps all else in it.
import fs from "node:fs";
import { join, parseJsonc } from "../deps.ts";
import { Document, type Value } from "../rules/json_text.ts";
import { hasCode, messageOf, must, refusal, remedy } from "../system/errors.ts";
import { exists, isWithin, lstat, realPath, refuseOversized } from "../system/files.ts";
import { decode, isRecord, isUtf8 } from "../system/text.ts";
import { planFile, type PlannedFile } from "./files.ts";
import { HOOK_FORMATS, hookCommand } from "./hook_formats.ts";
import type { AgentName } from "./names.ts";

type AgentSettings = Record<string, unknown>;

const OTHER_WORKTREE_HOOK = "it has another WorktreeCreate hook, so holdfast's worktree hooks were left out";

/** The settings, after the script that they name, if the agent has one. */
export function planHooks(top: string, agent: AgentName): PlannedFile[] {
  return [...planStandIn(top, agent), planSettings(top, agent)];
}

/** For `upgrade`: brings a hook that holdfast wrote up to date, and adds none. Settings that cannot be read stay. */
export function planHookUpgrade(top: string, agent: AgentName): PlannedFile[] {
  const { file: path } = HOOK_FORMATS[agent];
  let text: string;
  try {
    text = readSettings(top, join(top, path));
  } catch (error) {
    if (hasCode(error, "bad-settings", "limit")) return [];
    throw error;
  }
  const content = withPresentCommand(text, agent);
  if (!content.includes(JSON.stringify(hookCommand(agent)))) return [];
  const action = content === text ? "unchanged" : "updated";
  return [...planStandIn(top, agent), { agent, path, content, action, reason: null }];
}

function planStandIn(top: string, agent: AgentName): PlannedFile[] {
  const { standIn } = HOOK_FORMATS[agent];
  return standIn ? [planFile(top, agent, standIn.path, standIn.content)] : [];
}

/** An earlier holdfast wrote the bare command, which fails where holdfast is not installed. */
function withPresentCommand(text: string, agent: AgentName): string {
  const bare = new RegExp(`(?<="(?:command|bash)"\\s*:\\s*)"holdfast hook ${agent}"`, "g");
  return text.replace(bare, () => JSON.stringify(hookCommand(agent)));
}

function planSettings(top: string, agent: AgentName): PlannedFile {
  const { file: path, header } = HOOK_FORMATS[agent];
  const file = join(top, path);
  const [, mark = "", found = ""] = /^(\ufeff?)(.*)$/s.exec(readSettings(top, file)) ?? [];
  const text = found.trim() === "" ? "{}\n" : found;
  try {
    const settings = parseJsonc(text);
    if (!isRecord(settings)) throw new Error("it must hold one object, in braces");
    const { hooks = {} } = settings;
    if (!isRecord(hooks)) throw new Error('"hooks" must be an object');
    const { added, reason } = missingHooks(agent, hooks);
    const planned = { agent, path, reason };
    let content = withPresentCommand(text, agent);
    if (added.length === 0 && content === text) {
      return { ...planned, action: reason ? "kept" : "unchanged", content };
    }
    for (const [key, value] of Object.entries(header ?? {})) {
      if (!(key in settings)) content = withAdded(content, [key], value);
    }
    for (const [event, entry] of added) content = withAdded(content, ["hooks", event], [entry]);
    return { ...planned, action: exists(file) ? "updated" : "created", content: mark + content };
  } catch (error) {
    const problem = messageOf(error);
    throw unusable(file, error instanceof SyntaxError ? `it is not valid JSON (${problem})` : problem);
  }
}

/** The events that lack holdfast's hook, each with the entry to add. */
function missingHooks(
  agent: AgentName,
  hooks: AgentSettings,
): { added: [string, object][]; reason: string | null } {
  const listOf = (event: string): unknown[] => {
    const { [event]: list = [] } = hooks;
    if (Array.isArray(list)) return list;
    throw new Error(`"hooks"."${event}" must be a list`);
  };
  // The user may have given the program a path, a version or flags.
  const ours = new RegExp(`holdfast[^,]* hook ${agent}\\b`);
  const hasOurs = (event: string): boolean => ours.test(JSON.stringify(listOf(event)));
  // Two such hooks would each make a worktree.
  const isTaken = listOf("WorktreeCreate").length > 0 && !hasOurs("WorktreeCreate");
  const added = Object.entries(HOOK_FORMATS[agent].entries(hookCommand(agent)))
    .filter(([event]) => !hasOurs(event) && !(isTaken && event.startsWith("Worktree")));
  return { added, reason: isTaken ? OTHER_WORKTREE_HOOK : null };
}

/** Empty for an absent file. */
function readSettings(top: string, file: string): string {
  if (!exists(file)) return "";
  const real = realPath(file);
  const stats = lstat(real);
  if (!stats?.isFile() || !isWithin(real, realPath(top))) {
    throw unusable(file, "it is not a file of this project");
  }
  refuseOversized(file, stats.size);
  const text = decode(fs.readFileSync(real));
  if (!isUtf8(text) || text.includes("\0")) throw unusable(file, "it is not UTF-8 text");
  return text;
}

function unusable(file: string, problem: string): Error {
  return refusal(
    "bad-settings",
    `The hooks cannot be added to ${file}: ${problem}. Nothing changed.`,
    remedy("Correct that file, and run the same command again."),
    remedy("Or leave out --hooks, to write the skills alone."),
  );
}

/**
 * Adds `value` to a JSON text under `keys`, with any objects that are missing on the way. Every character that was
 * there stays. If a list is there already, `value` is a list too, and its items are appended.
 */
function withAdded(text: string, keys: string[], value: unknown): string {
  const lineEnd = /\r?\n/.exec(text)?.[0] ?? "\n";
  const indent = /\n([ \t]+)"/.exec(text)?.[1] ?? "  ";
  const newLine = (depth: number): string => lineEnd + indent.repeat(depth);

  const addTo = (there: Value, depth: number): string => {
    const key = keys[depth];
    const member = key === undefined ? undefined : there.member(key);
    if (member) {
      const { lead, label, value: inner } = member;
      return there.text.replace(lead + label + inner.text, () => lead + label + addTo(inner, depth + 1));
    }
    const addition = keys.slice(depth).reduceRight((inner, key) => ({ [key]: inner }), value);
    // The lines between the brackets of the addition.
    const lines = JSON.stringify(addition, null, indent).split("\n").slice(1, -1);
    const items = lines.map((line) => newLine(depth) + line).join("");
    const [open, close] = [there.text.slice(0, -1).trimEnd(), newLine(depth) + there.text.at(-1)];
    // The existing text may end in an item, a comma, a bracket or a comment. Try each separator until the result is
    // valid JSON.
    return must(
      ["", ",", `${newLine(depth + 1)},`].map((comma) => open + comma + items + close).find(isJson),
    );
  };
  const { lead, value: whole, tail, repeats } = new Document(text, "it");
  const [twice] = repeats.keys();
  if (twice !== undefined) throw new Error(`it has the key ${JSON.stringify(twice)} twice`);
  return lead + addTo(whole, 0) + tail;
}

function isJson(text: string): boolean {
  try {
    parseJsonc(text);
    return true;
  } catch {
    return false;
  }
}
