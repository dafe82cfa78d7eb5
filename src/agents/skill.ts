// What a skill is made of, and the sentences that several skills share. Each command stands on a line of its own
// in a code block, and runs without a terminal.

export interface Skill {
  name: string;
  /** What it does and when to use it: agents choose a skill by this. */
  description: string;
  body: string;
}

export const run = (...commands: string[]): string => ["```sh", ...commands, "```"].join("\n");

export const FILL_IN =
  "Words in angle brackets are yours to fill in, from the request. Quote them for the shell.";
export const ON_FAILURE =
  "If a command fails, its JSON has `error.message` and `error.remedies`. Follow the first remedy that fits, " +
  "adding `--yes --json` to a holdfast command. Never work around a refusal with git.";
export const WHICH_MISSION =
  "Where several missions are open and you are not in a lane of one, add `--mission <slug>`.";

export function skill(name: string, description: string, ...paragraphs: string[]): Skill {
  return { name, description, body: paragraphs.join("\n\n") };
}
