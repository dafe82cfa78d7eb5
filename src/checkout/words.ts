// Words about worktrees that the commands need too. This file loads no job.

/** Why a lane is kept when the command runs in its worktree. */
export const CALLER_IS_INSIDE = "you are in its folder";
