// The environment in which checks run, and whether two callers' environments agree, so that they may share a result.
import fs from "node:fs";
import process from "node:process";
import { type Environment, scrubbedEnvironment } from "../system/environment.ts";
import { isWithin } from "../system/files.ts";
import { globPattern } from "../system/glob.ts";
import { quietly } from "../system/processes.ts";
import { randomId, sha256 } from "../system/text.ts";
import type { Config } from "./config.ts";

/** Shells, terminals and agents set these for each session. */
const OF_A_SESSION = [
  // Shells, and the tools that hook into them.
  "_ PWD OLDPWD SHLVL SHELL PS[0-4] PROMPT* RPROMPT* HIST* COLUMNS LINES RANDOM TMPDIR TMPPREFIX ZDOTDIR",
  "USER_ZDOTDIR P9K_* _P9K_* STARSHIP_* ATUIN_* MCFLY_* POSH_* DIRENV_* __MISE_* FNM_MULTISHELL_PATH",
  "VIRTUAL_ENV_PROMPT _OLD_VIRTUAL_* LS_COLORS LSCOLORS",
  // Terminals and editors.
  "TERM TERM_* TERMINFO* TERMCAP COLORTERM COLORFGBG NO_COLOR FORCE_COLOR CLICOLOR* TTY GPG_TTY WINDOW WINDOWID STY",
  "TMUX* ZELLIJ* ITERM_* LC_TERMINAL* KITTY_* WEZTERM_* ALACRITTY_* GHOSTTY_* WARP_* KONSOLE_* GNOME_TERMINAL_*",
  "TILIX_* TERMINATOR_* TERMINAL_EMULATOR VTE_VERSION WT_* VSCODE_* ZED_* NVIM* VIM* INSIDE_EMACS",
  "EDITOR VISUAL PAGER LESS* BROWSER GH_PAGER",
  // Logins and desktops.
  "SSH_* XDG_SESSION_* XDG_VTNR XDG_ACTIVATION_TOKEN DESKTOP_STARTUP_ID DBUS_SESSION_BUS_ADDRESS INVOCATION_ID",
  "JOURNAL_STREAM SYSTEMD_EXEC_PID MANAGERPID MEMORY_PRESSURE_* MOTD_SHOWN WSL_INTEROP SECURITYSESSIONID XPC_*",
  "LaunchInstanceID __CF* DISPLAY",
  // Coding agents.
  "AI_AGENT AGENT AGENT_SESSION_* CLAUDE* CODEX_* GEMINI_CLI* GEMINI_SESSION_ID CURSOR_* OPENCODE* AIDER_* AMP_*",
  "COPILOT_* GOOSE_* CLINE_* QWEN_CODE* OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE COREPACK_ENABLE_AUTO_PIN",
  "NoDefaultCurrentDirectoryInExePath TRACEPARENT",
  // Who commits, and how git talks to that person.
  "GIT_AUTHOR_* GIT_COMMITTER_* EMAIL GIT_EDITOR GIT_SEQUENCE_EDITOR GIT_PAGER GIT_ASKPASS GIT_TRACE* GIT_EXEC_PATH",
  "GIT_TERMINAL_PROMPT GCM_INTERACTIVE GH_PROMPT_DISABLED",
  // Gemini CLI turns off git's prompts and hooks with these. A batch compares its callers' git settings by itself.
  "GIT_CONFIG_COUNT GIT_CONFIG_KEY_* GIT_CONFIG_VALUE_* GIT_CONFIG_SYSTEM GIT_CONFIG_NOSYSTEM",
  // What `npm run` and `npx` say of the package in which holdfast was started.
  "INIT_CWD npm_command npm_lifecycle_* npm_package_* npm_config_local_prefix PNPM_SCRIPT_SRC_DIR",
  "HOLDFAST_*",
].flatMap((line) => line.split(" "));

/** Through these variables, tools find programs and code. An entry that lies in a worktree is taken out. */
const SEARCH_PATHS = [
  "PATH NODE_PATH PYTHONPATH VIRTUAL_ENV CONDA_PREFIX UV_PROJECT_ENVIRONMENT RUBYLIB GEM_HOME GEM_PATH",
  "BUNDLE_GEMFILE PERL5LIB CLASSPATH GOWORK CARGO_TARGET_DIR CMAKE_PREFIX_PATH PKG_CONFIG_PATH CPATH",
  "LIBRARY_PATH LD_LIBRARY_PATH DYLD_LIBRARY_PATH",
].flatMap((line) => line.split(" "));

/** Codex and Claude Code put folders with their own tools on the PATH of each session. */
const PATH_OF_A_SESSION = /\/(codex-arg0[^/]*|codex-path|rm-guard\/[0-9a-f]+)$/;

/** An environment as it is stored. It holds no value, only a salted hash of each. */
export interface Fingerprint {
  salt: string;
  hashes: Record<string, string>;
}

export class CheckEnvironment {
  /** What a check's environment has in place of this process's. Undefined unsets a variable. */
  readonly changes: Environment = {};
  private readonly compared: Map<string, string>;
  private readonly isIgnored: (name: string) => boolean;

  constructor(worktrees: readonly { path: string }[], { ignoreEnv = [] }: Pick<Config, "ignoreEnv">) {
    const isInWorktree = (entry: string): boolean =>
      entry.startsWith("/") &&
      worktrees.some(({ path }) => isWithin(entry, path) || isWithin(realFolder(entry), path));
    for (const name of SEARCH_PATHS) {
      const entries = process.env[name]?.split(":") ?? [];
      if (!entries.some(isInWorktree)) continue;
      this.changes[name] = entries.filter((entry) => !isInWorktree(entry)).join(":") || undefined;
    }
    const ignored = [...OF_A_SESSION, ...ignoreEnv].map((glob) => globPattern(glob, "branch"));
    this.isIgnored = (name) => ignored.some((pattern) => pattern.test(name));
    this.compared = new Map(
      Object.entries({ ...scrubbedEnvironment(), ...this.changes }).flatMap(([name, value]) =>
        value === undefined || this.isIgnored(name)
          ? []
          : [[name, name === "PATH" ? foldersOf(value) : value]]
      ),
    );
  }

  fingerprint(salt = randomId(26)): Fingerprint {
    const hashes = Array.from(
      this.compared,
      ([name, value]) => [name, sha256(`${salt} ${name}=${value}`).slice(0, 20)],
    );
    return { salt, hashes: Object.fromEntries(hashes) };
  }

  /** The names of the variables in which another caller's environment differs from this one. */
  differencesFrom({ salt, hashes }: Fingerprint): string[] {
    const own = this.fingerprint(salt).hashes;
    return Object.keys({ ...own, ...hashes }).filter((name) =>
      own[name] !== hashes[name] && !this.isIgnored(name)
    )
      .sort();
  }
}

/** Empty for a folder that is absent, or closed to this user. */
const realFolder = (path: string): string => quietly(() => fs.realpathSync(path));

/** The folders that a PATH really searches, each once. A version manager may give each shell its own link. */
function foldersOf(path: string): string {
  const entries = path.split(":").filter((entry) => !PATH_OF_A_SESSION.test(entry))
    .map((entry) => entry.startsWith("/") ? realFolder(entry) : entry || ".");
  return [...new Set(entries.filter(Boolean))].join(":");
}
