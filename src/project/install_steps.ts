// What an install takes from the project's own files, besides the manifests and lockfiles.
import type { Project } from "./project.ts";

export interface InstallStep {
  /** A phrase such as "lib/package.json has a prepare script". */
  reason: string;
  /** The files and folders that it reads, as paths in the repository. An empty path is the whole of it. */
  sources: string[];
  /** It runs the project's own code, so `sources` is only the least that it reads. */
  runsCode?: true;
}

/** What installing one folder does, and the other folders that it installs in place. */
export interface Install {
  steps: InstallStep[];
  linked: Project[];
}

/** The steps of installing `roots`, and each folder that they lead to. */
export function stepsFrom(roots: Project[], installOf: (project: Project) => Install): InstallStep[] {
  const folders = new Map(roots.map((root) => [root.folder, root]));
  const steps: InstallStep[] = [];
  // A Map's iterator also visits the entries that are added on the way.
  for (const project of folders.values()) {
    const install = installOf(project);
    steps.push(...install.steps);
    for (const next of install.linked) folders.set(next.folder, next);
  }
  return steps;
}
