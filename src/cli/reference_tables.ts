// Builds docs/reference.md from the tables that the code itself goes by.
import { FORMATS } from "../agents/formats.ts";
import { HOOK_FORMATS } from "../agents/hook_formats.ts";
import { AGENT_NAMES } from "../agents/names.ts";
import { SKILLS } from "../agents/skills.ts";
import { CHECKOUT_FORMATS, STATE_FORMATS } from "../cleanup/formats.ts";
import { MOVES, type Need, STATES, WEIGHTS } from "../mission/files/states.ts";
import { UNOBEYED_SETTINGS } from "../publish/merge_settings.ts";
import { type ConfigKey, DEFAULT_CONFIG } from "../repo/config.ts";
import { CONFIG_KEYS } from "../repo/config_keys.ts";
import type { Format } from "../store/format.ts";
import { ERROR_CODES } from "../system/error_codes.ts";
import { generatedPage, markdownTable } from "./reference.ts";

const code = (...words: readonly string[]): string => words.map((word) => `\`${word}\``).join(", ");

function configKeys(): string[] {
  const rows = Object.entries(CONFIG_KEYS).map(([key, { meaning, unset }]) => {
    const value = DEFAULT_CONFIG[key as ConfigKey] ?? unset;
    return [code(key), value === undefined ? "none" : code(JSON.stringify(value)), meaning];
  });
  return markdownTable(["Key", "Default", "Meaning"], rows);
}

function errorCodes(): string[] {
  const rows = Object.entries(ERROR_CODES).map(([subject, codes]) => [subject, code(...codes)]);
  return markdownTable(["About", "Codes"], rows);
}

function stateFiles(): string[] {
  const under = (root: string) => ({ definition }: Format<object, never>): string[] => {
    const { place, version, holds, until } = definition;
    return [code(`${root}/${place}`), String(version), holds, until];
  };
  return [
    "",
    "They lie in the git common folder, or in a checkout's admin folder (`ADMIN`). Earlier formats are read. A file",
    "of a newer format is refused, and left as it is.",
    ...markdownTable(["File", "Format", "Holds", "Until"], [
      ...STATE_FORMATS.map(under("holdfast")),
      ...CHECKOUT_FORMATS.map(under("ADMIN")),
    ]),
  ];
}

function unobeyedSettings(): string[] {
  const rows = UNOBEYED_SETTINGS.map(({ key, instead, isWarning }) => [
    code(key),
    instead,
    isWarning ? "yes" : "no",
  ]);
  return markdownTable(["Setting", "What holdfast does", "In `warnings`"], rows);
}

function agentFiles(): string[] {
  const anySkill = { name: "NAME", description: "", body: "" };
  const rows = AGENT_NAMES.map((agent) => [
    code(agent),
    code(FORMATS[agent].path(anySkill)),
    code(HOOK_FORMATS[agent].file),
    code(...Object.keys(HOOK_FORMATS[agent].entries(""))),
    code(...FORMATS[agent].signs),
  ]);
  return [
    ...markdownTable(["Agent", "Skills", "Hooks", "Events", "Taken by default if there is"], rows),
    ...markdownTable(["NAME", "Skill"], SKILLS.map(({ name, description }) => [code(name), description])),
  ];
}

const NEEDS: Record<Need, string> = {
  nothing: "",
  dependencies: " (dependencies approved)",
  commits: " (a commit of its own)",
  reason: " (`--reason`)",
  review: " (`--review-ref`)",
};

function packageStates(): string[] {
  const rows = STATES.map((state) => [
    code(state),
    String(WEIGHTS[state]),
    Object.entries(MOVES[state]).map(([to, need]) => code(to) + NEEDS[need]).join(", "),
  ]);
  return markdownTable(["State", "Weight in the progress", "May move to (with)"], rows);
}

export function referenceTables(): string {
  const sections = {
    "Config keys": configKeys(),
    "Error codes": errorCodes(),
    "State files": stateFiles(),
    "git settings that are not obeyed": unobeyedSettings(),
    "Agent files": agentFiles(),
    "Package states": packageStates(),
  };
  return generatedPage("the tables that src/cli/reference_tables.ts imports", [
    "# Tables",
    ...Object.entries(sections).flatMap(([title, lines]) => ["", `## ${title}`, ...lines]),
  ]);
}
