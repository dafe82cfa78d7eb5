// The parts of a repository: each kind of project at its top, and each project of its own in a subfolder.
import { type Commands, type Found, hasLockfile, type Kind, KINDS, kindsOf } from "./kinds.ts";
import { isSample, type Project, type Tests } from "./project.ts";
import { nodeMembers, uvMembers } from "./workspaces.ts";

/** A kind, as it applies to one folder. Its commands run in that folder. */
export interface Part {
  project: Project;
  kind: Kind;
  commands: Commands;
  tests: Tests;
}

/** A conftest.py lies among the tests, and so does not mark the top of a project. */
const MANIFESTS = KINDS.flatMap(({ manifests }) => manifests).filter((name) => name !== "conftest.py");

export function foundIn<T extends string | string[]>(project: Project, value?: Found<T>): T | undefined {
  return typeof value === "function" ? value(project) : value;
}

export function hasTests({ tests }: Part): boolean {
  return "command" in tests;
}

export function findParts(top: Project): Part[] {
  const parts = kindsOf(top).map((kind) => partOf(top, kind));
  const members = new Set<string>();
  for (const project of top.foldersWith(...MANIFESTS)) {
    if (isSample(project.folder)) continue;
    for (const kind of project.folder === "" ? [] : kindsOf(project)) {
      // One command at the top finds every Go module.
      const part = partOf(kind.name === "go" ? top : project, kind);
      const above = parts.filter((other) => other.project.contains(`${project.folder}/`) && hasTests(other));
      const isMember = members.has(`${kind.language} ${project.folder}`);
      if (!isMember && standsAlone(part, above)) parts.push(part);
    }
    for (const { folder } of nodeMembers(project)) members.add(`JavaScript ${folder}`);
    for (const { folder } of uvMembers(project)) members.add(`Python ${folder}`);
  }
  return parts;
}

function partOf(project: Project, kind: Kind): Part {
  const commands = kind.locked && hasLockfile(project, kind) ? kind.locked : kind.unlocked;
  return { project, kind, commands, tests: commands.check(project) };
}

/** Whether a project in a subfolder has tests that those of the parts `above` it do not run. */
function standsAlone(part: Part, above: Part[]): boolean {
  const { project, kind } = part;
  if (!hasTests(part)) return false;
  if (kind.needsTests && !project.files().some((path) => /test|spec/i.test(project.relative(path)))) {
    return false;
  }
  if (kind.name === "make") return above.length === 0;
  return hasLockfile(project, kind) || !above.some((other) => other.kind.language === kind.language);
}
