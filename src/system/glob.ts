/** Whether a name holds characters that no branch name may, and so is meant as a pattern. */
export function isGlob(text: string): boolean {
  return /[*?[]/.test(text);
}

/**
 * A shell pattern as a regular expression. In branch names `*` crosses slashes, as it does for
 * `git branch --list`; in paths only `**` does.
 */
export function globPattern(glob: string, subject: "branch" | "path"): RegExp {
  const any = subject === "branch" ? "." : "[^/]";
  const source = glob.replace(/\*\*\/|\*\*|\[[!^]?[^\]\\]+\]|[^\w/]/gu, (token) => {
    if (token === "**/") return "(?:.*/)?";
    if (token === "**") return ".*";
    if (token === "*") return `${any}*`;
    if (token === "?") return any;
    return token.startsWith("[") && token.length > 1 ? token.replace(/^\[!/, "[^") : literal(token);
  });
  try {
    return new RegExp(`^${source}$`, "s");
  } catch {
    // A range that runs backwards matches nothing in a shell either.
    return /(?!)/;
  }
}

function literal(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}

/** Matches paths as an ignore file does: a pattern with no inner slash applies in every folder. */
export function pathMatcher(globs: readonly string[]): (path: string) => boolean {
  const patterns = globs.map((glob) => {
    const bare = glob.replace(/\/+$/, "");
    return globPattern(bare.includes("/") ? bare.replace(/^\.?\//, "") : `**/${bare}`, "path");
  });
  return (path) => patterns.some((pattern) => pattern.test(path));
}
