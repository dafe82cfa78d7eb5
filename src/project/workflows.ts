// What a project's CI runs that the proposed `setup` and `check` do not.
import { readObjects } from "../git/objects.ts";
import type { Repository } from "../git/repository.ts";
import { listed } from "../system/text.ts";
import { parseYaml, type Project, stringsIn, tableOf } from "./project.ts";

const FOLDERS = [".github/workflows", ".gitea/workflows", ".forgejo/workflows"];
const GITLAB = ".gitlab-ci.yml";
const MOST_SHOWN = 12;

/** Commands that may build or test. The rest of a step is shell that prepares or reports. */
const TOOLS =
  /^(\w+=\S* )*(npm|npx|pnpm|yarn|bun|deno|node|uvx?|poetry|python3?|pytest|tox|nox|ruff|mypy|cargo|go|golangci-lint|cmake|ctest|make|just|(ba)?sh|\.\/\S+)( |$)/;
const PREPARES =
  /^\S+ (-m pip )?(ci|i|install|add|sync|config|env|mod download|-v|--version|version)( |$)|^yarn$/;

/** One sentence for each workflow that judges changes, and runs a command that is not among `ours`. */
export async function otherCiCommands(
  repo: Repository,
  commit: string,
  top: Project,
  ours: string,
): Promise<string[]> {
  const files = [
    ...FOLDERS.flatMap((folder) => top.at(folder).named(/\.ya?ml$/).map((name) => `${folder}/${name}`)),
    ...top.has(GITLAB) ? [GITLAB] : [],
  ];
  const blobs = await readObjects(repo, files.map((file) => `${commit}:${file}`));
  const workflows = await Promise.all(
    files.map(async (file, at) => ({
      file,
      yaml: await parseYaml(new TextDecoder().decode(blobs[at]?.content)),
    })),
  );
  const startedBy = (...events: string[]): typeof workflows =>
    workflows.filter(({ file, yaml: { on } }) =>
      file === GITLAB || [on, Object.keys(tableOf(on))].flat().some((event) => events.includes(String(event)))
    );
  // Where pull requests are tested, what runs only on a push is mostly a release.
  const onRequests = startedBy("pull_request", "merge_group");
  const known = new Set(commandsIn(ours).map(essence));
  return (onRequests.length > 0 ? onRequests : startedBy("push")).flatMap(({ file, yaml }) => {
    const scripts = file === GITLAB
      ? Object.values(yaml).map((job) => tableOf(job).script)
      : Object.values(tableOf(yaml.jobs)).flatMap((job) => tableOf(job).steps).map((step) =>
        tableOf(step).run
      );
    const others = new Set(
      stringsIn(scripts).flatMap(commandsIn)
        .filter((command) => TOOLS.test(command) && !PREPARES.test(command) && !known.has(essence(command))),
    );
    if (others.size === 0) return [];
    const quoted = listed([...others].map((command) => `"${command}"`), MOST_SHOWN);
    return [`${file} also runs ${quoted}. Add to the check what must pass before a lane lands.`];
  });
}

function commandsIn(script: string): string[] {
  return script.replace(/\\\r?\n/g, " ").split(/&&|\|\||[;\n]/)
    .map((command) => command.replace(/\s+/g, " ").trim().replace(/^\((?=.)|^([^(]*)\)+$/, "$1"));
}

/** A command without the words in which two spellings of it differ. */
function essence(command: string): string {
  return command.replace(/^(\w+=\S* )+| (run|--locked|--workspace|--all|-count=1|-v|--verbose)(?= |$)/g, "");
}
