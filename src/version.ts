// The version, and the line that `--version` prints.
import { usesOfflineAdapters } from "./deps.ts";

/** The version of holdfast. */
export const VERSION: string = "1.0.0";

export const VERSION_LINE: string = `holdfast ${VERSION}${usesOfflineAdapters ? " (offline adapters)" : ""}`;
