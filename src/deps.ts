// The @std modules that holdfast uses. Specifiers are full, because a module run from a URL gets no import map.
export { parseArgs } from "jsr:@std/cli@1.0.32/parse-args";
export { unicodeWidth } from "jsr:@std/cli@1.0.32/unicode-width";
export { parse as parseJsonc } from "jsr:@std/jsonc@1.0.2/parse";
export { basename, dirname, isAbsolute, join, relative, resolve } from "jsr:@std/path@1.1.6/posix";

/** True in a build that was made with the adapters of `scripts/offline/`. */
export const usesOfflineAdapters: boolean = false;
