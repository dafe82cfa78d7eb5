// Reads a line as a POSIX shell would split it.

/** Matches one shell word, even if its last quote is still open. */
export const TYPED_WORD = /(?:\\.?|'[^']*'?|"(?:\\.?|[^"\\])*"?|[^\s\\'"])+/gs;

export function unquoted(typed: string): string {
  return typed.replace(
    /\\(.?)|'([^']*)'?|"((?:\\.?|[^"\\])*)"?/gs,
    (_, escaped?: string, single?: string, double?: string) =>
      escaped ?? single ?? double?.replace(/\\([$`"\\])/g, "$1") ?? "",
  );
}
