// Turns a failure in one part of the report into a warning, so that the other parts are still shown.
import { explained, hasCode, type Remedy, sentence } from "../system/errors.ts";

export type Warn = (message: string | Remedy) => void;

/** Returns the result of `work`. If that throws, warns with the reason and returns `fallback`. */
export async function orWarn<T>(warn: Warn, fallback: T, work: () => T | Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (thrown) {
    if (hasCode(thrown, "interrupted")) throw thrown;
    const { message, remedies: [remedy] } = explained(thrown);
    const advice = remedy?.effect ? [" (", remedy, ` ${remedy.effect})`] : remedy ? [" ", remedy] : [];
    warn(sentence(message, ...advice));
    return fallback;
  }
}
