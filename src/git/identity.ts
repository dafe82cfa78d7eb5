// Who commits.
import process from "node:process";
import { refusal, remedy } from "../system/errors.ts";
import { decode, isUtf8 } from "../system/text.ts";
import { lookUpCommit } from "./commits.ts";
import { emptyTree, writeObject } from "./objects.ts";
import { lines } from "./process.ts";
import type { Repository, Signatures } from "./repository.ts";

export async function readSignatures(repo: Repository): Promise<Signatures> {
  const read = async (variable: string): Promise<string> => {
    const result = await repo.git.attempt(["var", variable]);
    if (result.code === 0) return await inUtf8(repo, decode(result.stdout).trim());
    throw refusal(
      "no-identity",
      "git does not know who you are, so it cannot commit: it has no identity (user.name and user.email).",
      remedy("Set your name and address with git config user.name and git config user.email."),
    );
  };
  const mayDiffer = Object.keys(process.env).some((name) => /^GIT_(AUTHOR|COMMITTER)_/.test(name)) ||
    repo.settings.entries.some(([key]) => /^(author|committer)\./.test(key));
  const reading = read("GIT_COMMITTER_IDENT");
  const [committer, author] = await Promise.all([reading, mayDiffer ? read("GIT_AUTHOR_IDENT") : reading]);
  return { author, committer };
}

/**
 * holdfast's commits are in UTF-8, but git takes a name that is not UTF-8 to be in `i18n.commitEncoding`, or else in
 * Latin-1. git converts it, from a commit that nothing refers to.
 */
async function inUtf8(repo: Repository, signature: string): Promise<string> {
  if (isUtf8(signature)) return signature;
  const setting = repo.settings.get("i18n.commitencoding");
  const encoding = setting === undefined || /^utf-?8$/i.test(setting) ? "ISO-8859-1" : setting;
  const header = [
    `tree ${emptyTree(repo)}`,
    `author ${signature}`,
    `committer ${signature}`,
    `encoding ${encoding}`,
  ];
  return (await lookUpCommit(repo, await writeObject(repo, "commit", `${lines(header)}\n`))).author;
}
