// A report is made of parts, and one that is broken must not hide the others.
import { explained, hasCode } from "../system/errors.ts";

export type Warn = (message: string) => void;

/** The result of `work`. If that fails: a warning that says why, and `fallback`. */
export async function part<T>(warn: Warn, fallback: T, work: () => T | Promise<T>): Promise<T> {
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
