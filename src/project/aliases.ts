// The aliases in a JavaScript project's settings: tsconfig's `paths`, a bundler's `alias`, Jest's `moduleNameMapper`.

/** Imports of `name` lead to `path`. In both, `*` stands for the same text. */
export interface Alias {
  name: string;
  path: string;
}

const HAS_ALIASES =
  /(?<![\w/-])(?:baseUrl\b|(?:paths|moduleNameMapper)["']?[\s:=]{1,80}\{|alias["']?[\s:=]{1,80}[[{])/;
/** A key, and the first text in its value, which may be a list or a call. */
const SETTING =
  /["']?([^\s"':,{}]{1,200})["']?\s{0,80}:\s{0,80}(?:\[\s{0,80}|[^\n"'`[{]{0,80})["'`]([^"'`\s]{1,300})/g;
/** Keys that list files or packages. */
const LISTS = /^(path|include|exclude|files|workspaces|projects|roots)$/;

/** Any other setting that holds a path counts as an alias too, which errs towards more checks. */
export function aliasesIn(text: string): Alias[] {
  if (!HAS_ALIASES.test(text)) return [];
  return Array.from(text.matchAll(SETTING)).flatMap(([, key = "", value = ""]) => {
    const path = value.replace(/^(<rootDir>|\$\{\w+\})?\//, "").replace("$1", "*");
    if (key === "baseUrl") return { name: "*", path: `${path}/*` };
    return LISTS.test(key) ? [] : { name: key.replace(/^\^|\$$/g, "").replace(/\(\.[*+]\)/, "*"), path };
  });
}
