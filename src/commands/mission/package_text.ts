// A package's work and prompt as text, for `mission show` and `mission next`.
import type { PackageBrief } from "../../mission/work/show.ts";
import { short, table } from "../../system/text.ts";

/** Sections that each start with an empty line. The prompt comes last. */
export async function briefLines(brief: PackageBrief): Promise<string[]> {
  const { describeRejection } = await import("../../mission/files/rejections.ts");
  const { commits, changes, mergedFiles, uncommitted, rejections, prompt } = brief;
  const section = (title: string, rows: string[][]): string[] =>
    rows.length > 0 ? ["", title, ...table(rows, "  ")] : [];
  return [
    ...section("Commits:", commits.map(({ oid, subject }) => [short(oid), subject])),
    ...section(
      "Changed since the base:",
      changes.map(({ change, path, isOwned }) => [change, path, isOwned ? "" : "not among its owned files"]),
    ),
    ...section("Merged from two sides:", mergedFiles.map((path) => [path])),
    ...section("Uncommitted:", uncommitted.map((path) => [path])),
    ...section(
      "Rejections:",
      rejections.map((one) => [one.at.slice(0, 10), short(one.commit ?? ""), describeRejection(one)]),
    ),
    ...prompt === "" ? [] : ["", prompt],
  ];
}
