// Reads automaton's current.json: the active change, its stage, and the paths of its spec, design and plan.
import { join } from "../../deps.ts";
import { isRecord, parseJson, printable } from "../../system/text.ts";
import type { Warn } from "../or_warn.ts";
import { CURRENT_FILE, readInProject } from "./project.ts";

export type Artifact = "spec" | "design" | "plan";

export interface ChangeState {
  name: string;
  stage: string;
  pointers: Record<Artifact, string | null>;
  verdict: string | null;
}

/** The state of the active change, or the reason why there is none. */
export function readChangeState(root: string, warn: Warn): ChangeState | "uninstalled" | "idle" | "broken" {
  const broken = (problem: string): "broken" => {
    warn(`${printable(`${join(root, CURRENT_FILE)} ${problem}`)}, so the staged change cannot be reported.`);
    return "broken";
  };
  const reading = readInProject(root, CURRENT_FILE);
  if (reading.kind === "absent") return "uninstalled";
  if (reading.kind !== "read") return broken(reading.problem);
  const state = parseJson(reading.text);
  if (!isRecord(state)) return broken("is unreadable (it is not a JSON object)");

  const wrong: string[] = [];
  const text = (key: string): string | null => {
    const value = state[key.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase())] ?? state[key] ??
      "";
    if (typeof value !== "string") wrong.push(key);
    return typeof value === "string" && value.trim() || null;
  };
  const [name, stage, verdict] = [text("active_change"), text("stage"), text("engineering_review")];
  const pointers = {
    spec: text("canonical_spec"),
    design: text("canonical_design"),
    plan: text("canonical_plan"),
  };
  if (wrong[0]) return broken(`is unreadable (${wrong[0]} is not a string)`);
  if (name === "none") return "idle";
  if (name === null || stage === null) return broken(`has no ${name === null ? "active_change" : "stage"}`);
  return { name, stage: stage.toLowerCase(), pointers, verdict: verdict?.toLowerCase() ?? null };
}
