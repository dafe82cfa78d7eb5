// For each coding agent: the file that holds its hooks, how one is written there, and how to answer it.
import type { AgentName } from "./names.ts";
import { WITHOUT_HOLDFAST } from "./without_holdfast.ts";

/** The events that holdfast answers, by Claude Code's names. */
export type HookEvent = "SessionStart" | "WorktreeCreate" | "WorktreeRemove";

export interface HookFormat {
  /** From the top of the worktree. */
  file: string;
  /** The keys that the file must have besides `hooks`. */
  header?: Record<string, unknown>;
  /** For an agent that cannot go on without an answer: the script that gives one where holdfast is not installed. */
  standIn?: { path: string; content: string };
  /** By the agent's name for an event, the entry that runs `command`. */
  entries(command: string): Record<string, object>;
  /** The JSON that puts `text` before the agent at the start of a session. */
  context(text: string): object;
}

/** `setup` may install packages, and a removal waits for a check that is running. */
const WORKTREE_TIMEOUT_SECONDS = 1800;

const group = (command: string, timeout?: number): object => (
  { hooks: [{ type: "command", command, timeout }] }
);

/** Claude Code's format, which Codex and Gemini CLI share. */
function claudeLike(file: string): HookFormat {
  return {
    file,
    entries: (command) => ({ SessionStart: group(command) }),
    context: (text) => ({ hookSpecificOutput: { hookEventName: "SessionStart", additionalContext: text } }),
  };
}

export const HOOK_FORMATS: Record<AgentName, HookFormat> = {
  claude: {
    ...claudeLike(".claude/settings.json"),
    standIn: { path: ".claude/hooks/without-holdfast.sh", content: WITHOUT_HOLDFAST },
    entries: (command) => ({
      SessionStart: group(command),
      WorktreeCreate: group(command, WORKTREE_TIMEOUT_SECONDS),
      WorktreeRemove: group(command, WORKTREE_TIMEOUT_SECONDS),
    }),
  },
  codex: claudeLike(".codex/hooks.json"),
  cursor: {
    file: ".cursor/hooks.json",
    header: { version: 1 },
    entries: (command) => ({ sessionStart: { command } }),
    context: (text) => ({ additional_context: text }),
  },
  gemini: claudeLike(".gemini/settings.json"),
  copilot: {
    file: ".github/hooks/holdfast.json",
    header: { version: 1 },
    entries: (command) => ({ sessionStart: { type: "command", bash: command } }),
    context: (text) => ({ additionalContext: text }),
  },
};

/** The hook's shell command. It is committed, so it also runs for colleagues who do not have holdfast. */
export function hookCommand(agent: AgentName): string {
  const { standIn } = HOOK_FORMATS[agent];
  const otherwise = standIn ? `exec sh "\${CLAUDE_PROJECT_DIR:-.}/${standIn.path}"` : "exit 0";
  return `command -v holdfast >/dev/null || ${otherwise}; holdfast hook ${agent}`;
}
