// `mission new`: commits a mission's folder, with one example package, on its target.
import { readRefs } from "../../git/refs.ts";
import { type CommonOptions, Context } from "../../repo/context.ts";
import { resolveTarget } from "../../repo/target.ts";
import { must, refusal, remedy, usageError } from "../../system/errors.ts";
import { decode } from "../../system/text.ts";
import { type FileTexts, LOG, META } from "../files/file_names.ts";
import { missionBranch } from "../files/lanes_file.ts";
import { jsonText, withSortedKeys } from "../files/source_file.ts";
import { timestamp, ulid } from "../ledger/append.ts";
import { commitFiles, startLedger, withBranchLocked } from "../ledger/writer.ts";
import type { Mission } from "../mission.ts";
import { MissionReader, nameOf } from "../reader.ts";
import { clearHalfMadeLanes, openWorktree } from "../work/workspace.ts";

/** What {@linkcode newMission} takes. */
export interface NewMissionOptions extends CommonOptions {
  /** Any text. The slug is made of its letters and digits, and the start of the mission's id. */
  name: string;
  /** The branch that the mission lands on. Default: the repository's target. */
  target?: string;
  /** False keeps the states on the target, and not on a coordination branch of their own. */
  coord?: boolean;
}

/** What {@linkcode newMission} made. */
export interface NewMissionResult {
  /** Its slug. */
  mission: string;
  /** Its folder, from the repository's root. */
  folder: string;
  /** The branch that it was committed on. */
  target: string;
  /** The branch that holds its states. */
  ledger: string;
  /** The example package's file, from the repository's root. */
  example: string;
  /** The checkout of the target that shows the files, if there is one. */
  checkout: string | null;
  /** False where the same command had made it already. */
  created: boolean;
}

const EXAMPLE_FILE = "tasks/WP01-example.md";
const EXAMPLE = `---
work_package_id: WP01
title: Example package
dependencies: []
execution_mode: code_change
owned_files:
- src/example/**
authoritative_surface: src/example/
---

# WP01: Example package

Say here what to build, and how a reviewer will know that it is done.

Each package is one file, tasks/WP02-name.md and so on. \`dependencies\` lists the packages that must be
approved first. Two packages may own the same file only if one depends on the other.
`;

/** Scaffolds a mission, and commits it on its target. */
export async function newMission(options: NewMissionOptions): Promise<NewMissionResult> {
  const stem = options.name.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().replace(/[^a-z0-9]+/g, "-")
    .slice(0, 80).replace(/^-|-$/g, "");
  if (stem === "") throw usageError("A mission's name needs a letter from a to z, or a digit.");
  const context = await Context.open(options);
  if (options.coord !== false) await clearHalfMadeLanes(context);
  const { name: target } = await resolveTarget(context.repo, await readRefs(context.repo), options.target);

  const result = await withBranchLocked(context, target, async (reader) => {
    const sameName = await reader.read(reader.slugs.filter((slug) => nameOf(slug) === stem), "committed");
    const earlier = sameName.find((mission) => mission.isOpen());
    const isCoordinated = options.coord ?? earlier?.coordination !== null;
    if (earlier && !isSameScaffold(earlier, target, isCoordinated)) {
      throw refusal(
        "mission-exists",
        `The mission ${earlier.slug} is open under that name.`,
        earlier.command(["board"], "see where it stands"),
        remedy("For another mission, choose another name."),
      );
    }
    const id = earlier?.id ?? ulid();
    const slug = earlier?.slug ?? `${stem}-${id.slice(0, 8)}`;
    const folder = reader.folderOf(slug);
    const coordination = isCoordinated ? missionBranch({ slug, id }) : null;
    const { checkout, tip: oldTip } = reader.placeOf(target);
    const place = { branch: target, tip: must(oldTip) };
    const files = scaffold({ id, slug, target, coordination }, options.name);
    const tip = earlier
      ? place.tip
      : await commitFiles(context, place, folder, { message: `Add mission ${slug}`, files });
    if (coordination && reader.tipOf(coordination) === null) {
      await startLedger(context.repo, coordination, tip);
    }
    return {
      mission: slug,
      folder,
      target,
      ledger: coordination ?? target,
      example: `${folder}/${EXAMPLE_FILE}`,
      checkout: checkout?.path ?? null,
      created: !earlier,
    };
  });
  if (result.ledger !== target) await openLedgerWorktree(await MissionReader.open(context), result);
  return result;
}

/** Checks out the coordination branch. Nothing is built there, so `copy` and `setup` are skipped. */
async function openLedgerWorktree(
  reader: MissionReader,
  { mission, target, ledger }: NewMissionResult,
): Promise<void> {
  const resolved = await resolveTarget(reader.repo, reader.refs, target);
  const config = { ...resolved.config, copy: [], setup: undefined };
  await openWorktree(reader, { ...resolved, config }, ledger, `${mission}-coord`, true);
}

/** Whether the mission is exactly what an earlier run of the same command made. */
function isSameScaffold(mission: Mission, target: string, isCoordinated: boolean): boolean {
  const example = mission.files.get(EXAMPLE_FILE);
  return mission.target === target && (mission.coordination !== null) === isCoordinated &&
    mission.lanesFile === null && mission.log.rows.length === 0 && mission.packages.size === 1 &&
    example !== undefined && decode(example.bytes) === EXAMPLE;
}

function scaffold(
  { id, slug, target, coordination }: Pick<Mission, "id" | "slug" | "target" | "coordination">,
  name: string,
): FileTexts {
  const meta = {
    mission_id: id,
    mission_slug: slug,
    slug,
    friendly_name: name.trim(),
    mission_type: "software-dev",
    mission_number: null,
    target_branch: target,
    created_at: timestamp(),
    flattened: false,
    topology: coordination ? "lanes_with_coord" : "lanes",
    ...(coordination ? { coordination_branch: coordination } : {}),
  };
  return { [META]: jsonText(withSortedKeys(meta)), [LOG]: "", [EXAMPLE_FILE]: EXAMPLE };
}
