// Turns a failure in one part of the report into a warning, so that the other parts are still shown.
import { explained, hasCode } from "../system/errors.ts";

export type Warn = (message: string) => void;

/** Returns the result of `work`. If that throws, warns with the reason and returns `fallback`. */
export async function orWarn<T>(warn: Warn, fallback: T, work: () => T | Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (thrown) {
    if (hasCode(thrown, "interrupted")) throw thrown;
    const { message, remedies: [remedy] } = explained(thrown);
    const advice = remedy?.effect ? `(${remedy.action} ${remedy.effect})` : remedy?.action;
    warn(advice ? `${message} ${advice}` : message);
    return fallback;
  }
}
