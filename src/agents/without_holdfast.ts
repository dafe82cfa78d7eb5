// The script that answers Claude Code's hooks for a colleague who does not have holdfast.
import { sealed } from "./seal.ts";

export const WITHOUT_HOLDFAST = sealed(
  String
    .raw`# Claude Code leaves its worktrees to a hook once there is one. Where holdfast is not installed, this
# script makes them in Claude Code's usual place. It removes one only if no uncommitted work is lost.
event=$(cat)
field() { printf '%s\n' "$event" | sed -n 's/.*"'"$1"'": *"\([^"]*\)".*/\1/p'; }
cd "$(field cwd)" 2>/dev/null || true
root=$(git worktree list --porcelain | sed -n '1s/^worktree //p')

base_of() {
  case $1 in
    pr-*[!0-9]* | pr-) ;;
    pr-*)
      number=$(echo "$1" | cut -c4-)
      git fetch --quiet origin "refs/pull/$number/head" 2>/dev/null ||
        git fetch --quiet origin "refs/merge-requests/$number/head" || return
      git rev-parse FETCH_HEAD
      return
      ;;
  esac
  user=$CLAUDE_CONFIG_DIR
  [ -n "$user" ] || user=$HOME/.claude
  setting=$(cat "$user/settings.json" "$root/.claude/settings.json" "$root/.claude/settings.local.json" 2>/dev/null |
    grep -o '"baseRef": *"[a-z]*"' | tail -n 1)
  case $setting in *head*) ;; *) git rev-parse --quiet --verify refs/remotes/origin/HEAD && return ;; esac
  git rev-parse HEAD
}

case $(field hook_event_name) in
  WorktreeCreate)
    name=$(field name | tr / +)
    folder=$root/.claude/worktrees/$name
    if [ ! -e "$folder/.git" ]; then
      if git show-ref --quiet --verify "refs/heads/worktree-$name"; then
        git worktree add --quiet "$folder" "worktree-$name"
      else
        base=$(base_of "$name") && git worktree add --quiet -b "worktree-$name" "$folder" "$base"
      fi >&2 || exit 1
      cd "$root" && [ -f .worktreeinclude ] &&
        git ls-files -z --others --ignored --exclude-from=.worktreeinclude | git check-ignore -z --stdin |
        tar -cf - --null -T - | tar -xf - -C "$folder"
    fi
    printf '%s\n' "$folder"
    ;;
  WorktreeRemove)
    folder=$(field worktree_path)
    cd "$root" && git worktree remove "$folder" || exit 1
    git branch --quiet --delete "worktree-$(basename "$folder")" || true
    ;;
esac
`,
  "#",
);
