// Reads the refs and the worktrees together, as most jobs do first.
import { readRefs, Refs } from "./refs.ts";
import type { Repository } from "./repository.ts";
import { listWorktrees, type Worktree } from "./worktrees.ts";

/** The refs and the worktrees, as they were at one moment. */
export interface Survey {
  refs: Refs;
  worktrees: Worktree[];
}

export async function readSurvey(repo: Repository): Promise<Survey> {
  const [refs, worktrees] = await Promise.all([readRefs(repo), listWorktrees(repo)]);
  return { refs: withDetachedHeads(refs, worktrees), worktrees };
}

/** For refs that were read apart from the worktrees. */
export function withDetachedHeads({ tips, links }: Refs, worktrees: readonly Worktree[]): Refs {
  return new Refs(
    tips,
    links,
    new Map(worktrees.flatMap(({ path, ref, head }) => !ref && head ? [[path, head]] : [])),
  );
}
