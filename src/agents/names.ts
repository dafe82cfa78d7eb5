// The coding agents, by name. The command line loads this file at every start, so it imports nothing.

/** A coding agent that holdfast can write files for. */
export type AgentName = "claude" | "codex" | "cursor" | "gemini" | "copilot";

export const AGENT_NAMES: readonly AgentName[] = ["claude", "codex", "cursor", "gemini", "copilot"];
