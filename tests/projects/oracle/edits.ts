// What a lane can do to a project of any kind. No edit says whether it is good: a fresh clone decides.
//
// A project is made of units. Each has a source that gives a number of three digits, and tests that expect it.
import fs from "node:fs";
import { basename, dirname } from "node:path";

const NUMBER = /\b\d{3}\b/;

/** Replaces text in a file. Returns false if it is not there. */
export function replace(folder, path, from, to) {
  if (!folder.has(path)) return false;
  const text = folder.read(path);
  folder.write({ [path]: text.replace(from, to) });
  return folder.read(path) !== text;
}

export function renumber(folder, path) {
  return replace(folder, path, NUMBER, (number) => String(100 + (Number(number) - 99) % 900));
}

/** The files of a new unit, with a test that expects `expected`. */
export function unitFiles(project, name, value, expected = value) {
  return {
    [project.sourcePath(name)]: project.source(name, value),
    [project.testPath(name)]: project.test(name, name, expected),
  };
}

/** The names that `pathOf` has files for. Units and tests are named `x` and two letters. */
function namesIn(folder, pathOf) {
  const parent = dirname(pathOf("xaa"));
  const files = folder.has(parent) ? fs.readdirSync(folder.file(parent)).sort() : [];
  return files.flatMap((file) => /^(?:test_)?(x[a-z]{2})[._]/.exec(basename(file))?.[1] ?? [])
    .filter((name, at, all) => all.indexOf(name) === at && folder.has(pathOf(name)));
}

/** Each edit gets the lane's folder and `{ name, pick }`, and returns false where it does not apply. */
export function commonEdits(project) {
  const { sourcePath, testPath } = project;
  const onUnit = (edit) => (lane, { name, pick }) => {
    const unit = pick(namesIn(lane, sourcePath));
    return unit !== undefined && edit(lane, unit, name);
  };
  const onTest = (edit) => (lane, { name, pick }) => {
    const test = pick(namesIn(lane, testPath));
    return test !== undefined && edit(lane, test, name);
  };
  const testsOf = (lane, unit) =>
    namesIn(lane, testPath).map(testPath).filter((path) => lane.read(path).includes(`unit ${unit}`));
  const renameTest = (lane, test, name) =>
    lane.write({
      [testPath(name)]: lane.read(testPath(test)).replace(new RegExp(`(?<=[tT]est_)${test}`), name),
      [testPath(test)]: null,
    });
  return {
    "add a unit": (lane, { name }) => lane.write(unitFiles(project, name, 500)),
    "add a unit whose test fails": (lane, { name }) => lane.write(unitFiles(project, name, 500, 400)),
    "add a test of a unit": onUnit((lane, unit, name) =>
      lane.write({
        [testPath(name)]: project.test(name, unit, NUMBER.exec(lane.read(sourcePath(unit)))?.[0]),
      })
    ),
    "change a source": onUnit((lane, unit) => renumber(lane, sourcePath(unit))),
    "change a source and its tests": onUnit((lane, unit) =>
      [sourcePath(unit), ...testsOf(lane, unit)].map((path) => renumber(lane, path))
    ),
    "break a source's syntax": onUnit((lane, unit) => replace(lane, sourcePath(unit), /$/, "((\n")),
    "delete a source": onUnit((lane, unit) => lane.write({ [sourcePath(unit)]: null })),
    "delete a source and its tests": onUnit((lane, unit) =>
      [sourcePath(unit), ...testsOf(lane, unit)].map((path) => lane.write({ [path]: null }))
    ),
    "rename a test": onTest(renameTest),
    "rename a test and break it": onTest((lane, test, name) =>
      renumber(renameTest(lane, test, name), testPath(name))
    ),
    "rename a test and change its source": onUnit((lane, unit, name) =>
      lane.has(testPath(unit)) &&
      [sourcePath(unit), ...testsOf(renameTest(lane, unit, name), unit)].map((path) => renumber(lane, path))
    ),
  };
}
