// This family's files, read as a map from cells to values, and written from such a map.
//
//   "f 1a" … "f 3b"     a line of f or g, as in ../cells.ts
//   "new3x path"        a file that is only ever added or deleted
//   "CHANGELOG.md t3x"  the headings above that entry, such as "Unreleased/Added". The file has the union rule.
//   "deps.json t3x"     the value of that key. The file has the json rule.
//   "f markers"         has a value while the file has conflict markers
import { fileOf, LINES, slotOf, tokensIn } from "../cells.ts";

export const [LOG, DEPS] = ["CHANGELOG.md", "deps.json"];
export const LINE_FILES = ["f", "g"];
export const UNRELEASED = "Unreleased";

const CONFLICTS = /^<{7} [^]*?^>{7} .*\n/gm;

function entriesIn(text) {
  let release, section;
  return text.split("\n").flatMap((line) => {
    if (line.startsWith("## ")) [release, section] = [line.slice(3), undefined];
    if (line.startsWith("### ")) section = line.slice(4);
    return line.startsWith("- entry ") ? [[line.slice(8), `${release}/${section}`]] : [];
  });
}

function slotsIn(path, text) {
  if (path === LOG) return entriesIn(text);
  if (path === DEPS) return Array.from(text.matchAll(/"(\w+)": "(\w+)"/g), (match) => match.slice(1));
  if (LINE_FILES.includes(path)) return tokensIn(text).map((line) => line.split(" ").slice(1));
  return [["path", "there"]];
}

function isBroken(path, text) {
  if (/^(<{7}|>{7}) /m.test(text)) return true;
  try {
    return path === DEPS && !JSON.parse(text);
  } catch {
    return true;
  }
}

/** A cell that occurs twice gets both values. */
export function cellsIn(path, text) {
  const cells = new Map(isBroken(path, text) ? [[`${path} markers`, "left"]] : []);
  for (const [slot, value] of slotsIn(path, text)) {
    const cell = `${path} ${slot}`;
    cells.set(cell, cells.has(cell) ? `${cells.get(cell)} and ${value}` : value);
  }
  return cells;
}

export function contentOf(commit) {
  return commit.content ??= new Map(commit.files.flatMap(({ path, text }) => [...cellsIn(path, text)]));
}

/** The cells between the conflict markers of a file. */
export function cellsInConflict(path, text) {
  const slots = (text.match(CONFLICTS) ?? []).flatMap((region) => slotsIn(path, region));
  return new Set(slots.map(([slot]) => `${path} ${slot}`));
}

export const cellsOf = (...contents) => [...new Set(contents.flatMap((content) => [...content.keys()]))];
export const differing = (one, other) =>
  cellsOf(one, other).filter((cell) => one.get(cell) !== other.get(cell));
export const hasRule = (cell) => [LOG, DEPS].includes(fileOf(cell));

/** Whether changes to these cells may conflict. Two lines touch if they are in the same part. */
export function areNear(one, other) {
  if (fileOf(one) !== fileOf(other)) return false;
  return LINE_FILES.includes(fileOf(one)) ? slotOf(one)[0] === slotOf(other)[0] : one === other;
}

/** `write_lines f t0 - t0 …` takes a token for each line, or `-` for one that is absent. */
export const FUNCTIONS = `write_lines() {
  name=$1; echo "file $name" >$name
  for part in 1 2 3; do
    echo "$name $name $name $name part $part begins in $name"
    [ $2 = - ] || echo "$name \${part}a $2"
    [ $3 = - ] || echo "$name \${part}b $3"
    echo "$name $name $name $name part $part ends in $name"
    shift 2
  done >>$name
}`;

function logLines(slots) {
  const age = (release) => release === UNRELEASED ? -Infinity : -Number(release.split(".")[1]);
  const releases = new Set([UNRELEASED, ...slots.map(([, place]) => place.split("/")[0])]);
  const section = (release, name) => {
    const entries = slots.filter(([, place]) => place === `${release}/${name}`);
    return entries.length > 0 ? ["", `### ${name}`, "", ...entries.map(([token]) => `- entry ${token}`)] : [];
  };
  return [
    "# Changelog",
    ...[...releases].sort((a, b) => age(a) - age(b)).flatMap((release) => [
      "",
      `## ${release}`,
      ...["Added", "Fixed"].flatMap((name) => section(release, name)),
    ]),
  ];
}

/** The shell command that writes one file as `content` has it. */
export function writeCommand(path, content) {
  const slots = [...content].filter(([cell, value]) => fileOf(cell) === path && value !== undefined)
    .map(([cell, value]) => [slotOf(cell), value]);
  const print = (lines) => `printf '%s\\n' ${lines.map((line) => `'${line}'`).join(" ")} >${path}`;
  if (path === LOG) return print(logLines(slots));
  if (path === DEPS) return print(JSON.stringify(Object.fromEntries(slots), null, 2).split("\n"));
  if (!LINE_FILES.includes(path)) return slots.length > 0 ? `new_file ${path} t0` : `rm -f ${path}`;
  return `write_lines ${path} ${LINES.map((slot) => content.get(`${path} ${slot}`) ?? "-").join(" ")}`;
}

export const FIRST_CONTENT = new Map([
  ...LINE_FILES.flatMap((file) => ["1a", "1b", "2a", "3a"].map((slot) => [`${file} ${slot}`, "t0"])),
  [`${LOG} t0x`, `${UNRELEASED}/Added`],
  [`${LOG} t0y`, "1.0.0/Fixed"],
  [`${DEPS} t0x`, "t0"],
  [`${DEPS} t0y`, "t0"],
  ["holdfast.jsonc path", "there"],
]);
