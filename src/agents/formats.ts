// For each coding agent: where its files go, their format, and how to tell that a project uses it.
import type { AgentName } from "./names.ts";
import { sealed } from "./seal.ts";
import type { Skill } from "./skill.ts";

export interface AgentFormat {
  /** Any of these paths says that the project uses the agent. */
  signs: string[];
  path(skill: Skill): string;
  /** Where an earlier holdfast wrote the skill, in a form that the agent's model does not see. */
  formerPath?(skill: Skill): string;
  content(skill: Skill): string;
}

/** The Agent Skills format. The text is the same for all agents, as projects link their folders together. */
function skillsIn(folder: string, ...signs: string[]): AgentFormat {
  return {
    signs,
    path: ({ name }) => `${folder}/skills/holdfast-${name}/SKILL.md`,
    content: ({ name, description, body }) =>
      sealed(
        `---\nname: holdfast-${name}\ndescription: ${JSON.stringify(description)}\n---\n\n${body}\n`,
        "<!--",
      ),
  };
}

export const FORMATS: Record<AgentName, AgentFormat> = {
  claude: skillsIn(".claude", ".claude", "CLAUDE.md"),
  codex: skillsIn(".agents", ".codex", ".agents", "AGENTS.md"),
  cursor: skillsIn(".cursor", ".cursor", ".cursorrules"),
  gemini: {
    // It reads .gemini/skills too, but warns of each skill that is in both folders.
    ...skillsIn(".agents", ".gemini", "GEMINI.md"),
    formerPath: ({ name }) => `.gemini/commands/holdfast/${name}.toml`,
  },
  copilot: skillsIn(
    ".github",
    ...["copilot-instructions.md", "instructions", "prompts", "agents", "skills"].map((name) =>
      `.github/${name}`
    ),
  ),
};
