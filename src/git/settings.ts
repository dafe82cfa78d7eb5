// git's configuration, as `git config --list` gives it.
import type { Sharing } from "../system/sharing.ts";
import type { Git } from "./process.ts";

/** Section and key names are in lower case. The names of subsections, such as a branch's, are not. */
export class GitSettings {
  constructor(readonly entries: readonly [key: string, value: string][]) {}

  /** The settings that hold in the folder where `git` runs. */
  static async read(git: Git): Promise<GitSettings> {
    return new GitSettings(parseSettings(await git.fields(["config", "--list", "-z"])));
  }

  get(key: string): string | undefined {
    return this.entries.findLast(([name]) => name === key)?.[1];
  }

  /** Every value of a key that may have several. */
  all(key: string): string[] {
    return this.entries.filter(([name]) => name === key).map(([, value]) => value);
  }

  isOn(key: string): boolean {
    return isTrue(this.get(key));
  }

  /** The subsections of `section` that set `key`, with its value: the remotes that have a URL, say. */
  subsections(section: string, key: string): Map<string, string> {
    const matches = this.entries.filter(([name]) =>
      name.startsWith(`${section}.`) && name.slice(section.length + 1).endsWith(`.${key}`)
    );
    return new Map(matches.map(([name, value]) => [name.slice(section.length + 1, -key.length - 1), value]));
  }

  /** Whether another worktree of the repository could have other settings. */
  get mayDifferByWorktree(): boolean {
    return this.isOn("extensions.worktreeconfig") ||
      this.entries.some(([key]) => /^includeif\.(onbranch|worktree)|^includeif\.gitdir.*worktrees/.test(key));
  }

  /** What core.sharedRepository asks for. Null where the umask alone decides. */
  get sharing(): Sharing | null {
    const value = this.get("core.sharedrepository") ?? "umask";
    if (/^(all|world|everybody|0*2)$/.test(value)) return { mode: 0o664, isExact: false };
    if (/^[0-7]*[67][0-7]{2}$/.test(value)) return { mode: parseInt(value, 8) & 0o666, isExact: true };
    return value !== "umask" && isTrue(value) ? { mode: 0o660, isExact: false } : null;
  }
}

/** Anything but git's spellings of false. */
export function isTrue(value = ""): boolean {
  return !/^(false|no|off|0*)$/i.test(value);
}

/** The value of a setting that names a file, if git looks for that from the root of the checkout. Otherwise null. */
export function relativePath(value = ""): string | null {
  const path = value.replace(/^:\(optional\)/, "");
  return /^(\/|~|%\(prefix\)\/|$)/.test(path) ? null : path.replace(/^(\.\/+)+/, "");
}

/** The same, only for a file that could be tracked. */
export function pathInProject(value?: string): string | null {
  const path = relativePath(value);
  return path?.split("/").includes("..") ? null : path;
}

export function parseSettings(fields: string[]): [string, string][] {
  return fields.map((field) => {
    const at = field.indexOf("\n");
    return at < 0 ? [field, "true"] : [field.slice(0, at), field.slice(at + 1)];
  });
}
