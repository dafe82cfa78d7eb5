// The flags and help of `status`, `agents install`, `hook` and `upgrade`.
import { AGENT_NAMES } from "../agents/names.ts";
import { type CommandSpec, FETCH_FLAG, TARGET_FLAG, WAIT_FLAG } from "./spec.ts";

export const STATUS_COMMANDS: CommandSpec[] = [{
  name: "status",
  summary: "Say where things stand, and what to do next.",
  description: [
    "It covers the queue, open landings and derive runs, lagging checkouts, lanes and their conflicts, odd worktrees, " +
    "missions, a staged change in .agent/, and the trash.",
    "Without --fetch it writes nothing. It takes no lock and repairs nothing. What it cannot read is a warning, and it exits 0.",
  ],
  flags: [TARGET_FLAG, FETCH_FLAG, {
    name: "watch",
    help: "Keep a live view open, until q. With --json or no terminal, the status is shown once.",
  }],
  examples: [
    ["holdfast status", "pick the work up again"],
    ["holdfast status --json", "the same, with every lane in full"],
    ["holdfast status --watch", "watch the queue, the lanes and the recent landings"],
  ],
  load: () => import("./status.ts"),
}, {
  name: "agents install",
  summary: "Write holdfast's commands as skills for coding agents.",
  description: [
    `AGENT is one of ${AGENT_NAMES.join(", ")}. With none, it takes those that the project has files of.`,
    "Each gets status, start, land and resume, and for missions plan, next, move, review and accept. A file that you changed is kept.",
  ],
  operands: { usage: "[AGENT...]", least: 0, most: Infinity, completes: AGENT_NAMES },
  flags: [
    { name: "hooks", help: "Also add holdfast hook to each agent's settings, and keep all else there." },
    { name: "dry-run", help: "Show what would be written." },
  ],
  examples: [
    ["holdfast agents install", "for the agents that this project uses"],
    ["holdfast agents install claude codex", "for these two"],
    ["holdfast agents install claude --hooks", "and make each of Claude Code's worktrees a lane"],
  ],
  load: () => import("./agents_install.ts"),
}, {
  name: "hook",
  summary: "Answer an event of a coding agent.",
  description: [
    `AGENT is one of ${
      AGENT_NAMES.join(", ")
    }. The agent calls this itself, with the event as JSON on stdin, ` +
    "once agents install --hooks has set it up.",
    "SessionStart gets a short status. Claude Code's WorktreeCreate starts a lane, or goes on with the one of that " +
    "name. Its WorktreeRemove cleans the lane, and exits 1 if it stays, as one with work that has not landed does.",
  ],
  operands: { usage: "AGENT", least: 1, most: 1, completes: AGENT_NAMES },
  flags: [WAIT_FLAG],
  examples: [[
    `echo '{"hook_event_name":"SessionStart"}' | holdfast hook claude`,
    "see what a session is told",
  ]],
  load: () => import("./hook.ts"),
}, {
  name: "upgrade",
  summary: "Refresh the agent files that holdfast wrote, and check its state.",
  description: [
    "Run it after installing a new holdfast. It keeps every file that you changed, and refuses while a " +
    "landing is open or where the state is from a newer holdfast.",
  ],
  flags: [{ name: "dry-run", help: "Show what would be refreshed." }],
  examples: [["holdfast upgrade --dry-run", "see what is out of date"]],
  load: () => import("./upgrade.ts"),
}];
