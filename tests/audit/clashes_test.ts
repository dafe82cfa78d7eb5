// Conflicts among more lanes than each is tried against.
import { assertEquals } from "@std/assert";
import { exits, test } from "../support/sandbox.ts";

const LANES = 14;
const listWith = (line, text) =>
  Array.from({ length: 4 * LANES }, (_, at) => `${at === line ? text : `line ${at}`}\n`).join("");

test("among many lanes that share a file, status finds the two that meet, and the one that deletes it", (box) => {
  const repo = box.repo("repo", { list: listWith() });
  const names = Array.from({ length: LANES }, (_, at) => `lane-${String(at).padStart(2, "0")}`);
  names.forEach((name, at) => repo.branch(name, { list: listWith(4 * at, name) }));
  repo.branch("rival", { list: listWith(4 * (LANES - 1), "rival") });
  repo.branch("wiper", { list: null });
  const { lanes } = exits(0, repo.holdfast("status", "--json")).json;
  const rivalsOf = (name) => lanes.find((lane) => lane.name === name).conflicts.map((one) => one.with).sort();
  assertEquals(rivalsOf("lane-05"), ["wiper"]);
  assertEquals(rivalsOf("rival"), [names.at(-1), "wiper"]);
  assertEquals(rivalsOf("wiper"), [...names, "rival"]);
});
