// The coding agents, by name. The catalog imports this file, so it must stay quick to load.

/** A coding agent that holdfast can write files for. */
export type AgentName = "claude" | "codex" | "cursor" | "gemini" | "copilot";

export const AGENT_NAMES: readonly AgentName[] = ["claude", "codex", "cursor", "gemini", "copilot"];
