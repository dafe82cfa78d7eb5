// The completion scripts. Each reads an answer from holdfast: `words`, `file` or `folder`, then the
// candidates.

export type Shell = "bash" | "zsh" | "fish";

const BASH = String.raw`_holdfast() {
  local kind word
  COMPREPLY=()
  {
    read -r kind
    while IFS= read -r word; do COMPREPLY+=("$word"); done
  } <<<"$(command holdfast completions bash -- "@{COMP_LINE:0:COMP_POINT}" "$2" 2>/dev/null)"
  case $kind in
    file) compopt -o default 2>/dev/null ;;
    folder) compopt -o dirnames 2>/dev/null ;;
  esac
  return 0
}
# git's own completion calls this one for "git holdfast".
_git_holdfast() { _holdfast git "@{cur##*[=:]}"; }
complete -F _holdfast holdfast git-holdfast`;

const ZSH = String.raw`#compdef holdfast git-holdfast
_holdfast() {
  local -a answer
  answer=("@{(@f)$(command holdfast completions zsh -- "@{(@Q)words[2,CURRENT-1]}" "@{(Q)PREFIX}" 2>/dev/null)}")
  case $answer[1] in
    file) compset -P '--[^=]#='; _files ;;
    folder) compset -P '--[^=]#='; _files -/ ;;
    words) shift answer; _describe holdfast answer ;;
  esac
}
# git's own completion calls this one for "git holdfast".
_git-holdfast() { _holdfast "$@" }
if [[ $funcstack[1] == _holdfast ]]; then _holdfast "$@"; else compdef _holdfast holdfast git-holdfast; fi`;

const FISH = String.raw`function __holdfast_complete
    set -l words (commandline -opc)
    set -l typed (commandline -ct | string unescape)
    set -e words[1]
    set -l answer (command holdfast completions fish -- $words "$typed" 2>/dev/null)
    set -l path (string replace -r -- '^--[^=]+=' '' "$typed")
    switch "$answer[1]"
        case file
            __fish_complete_path "$path"
        case folder
            __fish_complete_directories "$path"
        case words
            string join \n -- $answer[2..]
    end
end
complete -c holdfast -f -a '(__holdfast_complete)'
complete -c git-holdfast -w holdfast`;

/** A template literal cannot hold a shell's `${`, so the scripts above spell it `@{`. */
export function scriptFor(shell: Shell): string {
  return { bash: BASH, zsh: ZSH, fish: FISH }[shell].replaceAll("@{", () => "${");
}
