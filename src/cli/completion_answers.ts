// Answers the request of a completion script, in the form that its shell reads.
import { TYPED_WORD, unquoted } from "../system/shell_words.ts";
import type { Command, Outcome } from "./command.ts";
import type { Shell } from "./completion_scripts.ts";
import { type Candidate, type Choices, choicesFor } from "./completions.ts";

export async function answerShell(shell: Shell, commands: Command[], words: string[]): Promise<Outcome> {
  if (shell === "bash") return await answerBash(commands, words);
  const separator = shell === "zsh" ? ":" : "\t";
  return answer(await choicesFor(commands, words), ({ word, about }) => {
    const spelled = shell === "zsh" ? word.replace(/[:\\]/g, "\\$&") : word;
    return about ? spelled + separator + about : spelled;
  });
}

function answer(choices: Choices, spell: (candidate: Candidate) => string): Outcome {
  if (typeof choices === "string") return { json: { kind: choices, candidates: [] }, lines: [choices] };
  return { json: { kind: "words", candidates: choices }, lines: ["words", ...choices.map(spell)] };
}

/**
 * bash splits words at `=` and quotes nothing, so its script sends the whole line, and the end that it will
 * replace. The answer is inserted as it is, so it is quoted here: a branch name must not become shell code.
 */
async function answerBash(commands: Command[], [line = "", end = ""]: string[]): Promise<Outcome> {
  // The NUL makes a last word exist even after a space, and keeps an open quote in that word.
  const typed = `${line}\0`.match(TYPED_WORD) ?? [];
  const words = typed.map((word) => unquoted(word).replace("\0", ""));
  const last = typed.at(-1) ?? "";
  const openQuote = last.replace(/\\.|'[^']*'|"(?:\\.|[^"\\])*"/gs, "").match(/['"]/)?.[0];
  const kept = (words.at(-1) ?? "").length - unquoted((openQuote ?? "") + end).length;
  const afterProgram = words.slice(words[0] === "git" ? words.indexOf("holdfast") + 1 : 1);
  return answer(await choicesFor(commands, afterProgram), ({ word }) => {
    const rest = word.slice(kept);
    if (openQuote === "'") return rest.replaceAll("'", `'\\''`);
    if (openQuote === '"') return rest.replace(/[$`"\\]/g, "\\$&").replaceAll("!", `"\\!"`);
    return rest.replace(/[^\w@%+=:,./\u0080-\uffff-]/g, "\\$&");
  });
}
