// Reads what a user's command reports in the file HOLDFAST_RESULT.
import fs from "node:fs";
import { FILE_SIZE_LIMIT, lstat } from "../system/files.ts";
import { isRecord, parseJson } from "../system/text.ts";
import { isCost } from "./budget.ts";

export interface Reported {
  message?: string;
  cost: number;
  /** Every key of the file. */
  all?: Record<string, unknown>;
  /** What is wrong with the file. The command has then failed: counting an unreadable cost as 0 would defeat the budget. */
  fault?: string;
}

export function readResultFile(file: string): Reported {
  const wrong = (what: string, cost = 0): Reported => ({ cost, fault: `wrote a HOLDFAST_RESULT ${what}` });
  const stats = lstat(file);
  if (!stats) return { cost: 0 };
  if (!stats.isFile() || stats.size > FILE_SIZE_LIMIT) return wrong("that is not a file of at most 16 MB");
  const text = new TextDecoder().decode(fs.readFileSync(file));
  if (!text.trim()) return { cost: 0 };
  const value = parseJson(text);
  if (value === undefined) return wrong("that is not JSON");
  if (!isRecord(value)) return wrong("that is not a JSON object");
  const [message, cost] = [value.message ?? undefined, value.cost ?? 0];
  if (!isCost(cost)) return wrong('whose "cost" is not a number, 0 or more');
  if (message !== undefined && typeof message !== "string") {
    return wrong('whose "message" is no string', cost);
  }
  return { message, cost, all: value };
}
