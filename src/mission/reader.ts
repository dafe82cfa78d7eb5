// Finds the missions, picks the one that the user means, and reads each file from the right branch.
import { join } from "../deps.ts";
import { folderIds, isFolder, type Listing, oidOf, readTrees } from "../git/objects.ts";
import { branchName, branchRef, HEADS, type Refs } from "../git/refs.ts";
import type { Repository } from "../git/repository.ts";
import { readSurvey, type Survey } from "../git/survey.ts";
import { currentWorktree, type Worktree } from "../git/worktrees.ts";
import { checkoutsOf } from "../preflight.ts";
import { callersConfig, type Config } from "../repo/config.ts";
import { type CommonOptions, Context } from "../repo/context.ts";
import { resolveTarget } from "../repo/target.ts";
import { mapLimited } from "../system/async.ts";
import { holdfast, must, nullIfCode, refusal, remedy, usageError } from "../system/errors.ts";
import { exists, listFolder } from "../system/files.ts";
import { expectLongComputation } from "../system/spawn.ts";
import { closest, listed } from "../system/text.ts";
import { META } from "./files/file_names.ts";
import {
  committedFolders,
  type Folder,
  type MissionPlace,
  type WantedFolder,
  workingFolders,
} from "./files/folders.ts";
import { BRANCH_PREFIX } from "./files/lanes_file.ts";
import { loadYaml } from "./files/yaml.ts";
import { headerOf, Mission, type Snapshot } from "./mission.ts";

/** How every mission function is told which mission is meant. */
export interface MissionOptions extends CommonOptions {
  /** Its folder's name, or a unique prefix. Default: that of the caller's lane, else the only open one. */
  mission?: string;
}

/** `working` also reads what the checkouts have not committed yet. */
export type MissionView = "committed" | "working";

const MANY_MISSIONS = 50;
const PARTS = 4;

type MissionHome = Pick<Mission, "home" | "target" | "coordination">;

/** Reads missions, using one snapshot of the repository's refs and worktrees. */
export class MissionReader implements Snapshot {
  private constructor(
    readonly context: Context,
    readonly refs: Refs,
    readonly worktrees: Worktree[],
    readonly config: Config,
    readonly defaultTarget: string | null,
    private readonly fallbackTarget?: string,
    /** By slug, the places that have the mission's folder: the default target, the caller's, then others. */
    private readonly places: Map<string, MissionPlace[]> = new Map(),
    /** By commit and slug, the tree of the mission's folder. */
    private readonly trees: Map<string | null, Map<string, string> | undefined> = new Map(),
  ) {}

  /** `fallbackTarget` is a landing's target. It is used for a mission whose own target is not a local branch. */
  static async open(context: Context, fallbackTarget?: string, survey?: Survey): Promise<MissionReader> {
    const { repo } = context;
    const { refs, worktrees } = survey ?? await readSurvey(repo);
    const target = await resolveTarget(repo, refs).catch(nullIfCode("no-target"));
    const config = target?.config ?? await callersConfig(repo);
    const reader = new MissionReader(context, refs, worktrees, config, target?.name ?? null, fallbackTarget);
    await reader.findFolders();
    return reader;
  }

  get repo(): Repository {
    return this.context.repo;
  }

  get parent(): string {
    return parentOf(this.config);
  }

  folderOf(slug: string): string {
    return this.parent ? `${this.parent}/${slug}` : slug;
  }

  get caller(): Worktree | undefined {
    return currentWorktree(this.repo, this.worktrees);
  }

  placeOf(branch: string): MissionPlace {
    const checkouts = checkoutsOf(this.worktrees, branchRef(branch));
    const checkout = checkouts.find((worktree) => worktree === this.caller) ?? checkouts[0];
    return { branch, tip: this.refs.branch(branch) ?? null, checkout };
  }

  tipOf(branch: string): string | null {
    return this.refs.branch(branch) ?? this.refs.tips.get(`refs/remotes/${this.config.remote}/${branch}`) ??
      null;
  }

  private async findFolders(): Promise<void> {
    const { caller, defaultTarget, parent, repo } = this;
    const others = [...this.refs.under(HEADS).keys()].filter((name) => !name.startsWith(BRANCH_PREFIX));
    const names = new Set([defaultTarget ?? [], caller?.ref ? branchName(caller.ref) : [], others].flat());
    const places = [...names].map((name) => this.placeOf(name));
    if (caller && !caller.ref) {
      places.splice(defaultTarget ? 1 : 0, 0, { branch: null, tip: caller.head, checkout: caller });
    }

    const withCommits = places.filter(({ tip }) => tip !== null);
    const ids = await folderIds(repo, withCommits.map(({ tip }) => must(tip)), parent);
    const distinct = [...new Set(ids.flatMap((id) => id ?? []))];
    const listings = await readTrees(repo, distinct);
    const foldersIn = new Map(distinct.map((id, at) => [id, folderTrees(listings[at])]));
    for (const [at, { tip }] of withCommits.entries()) this.trees.set(tip, foldersIn.get(ids[at] ?? ""));
    for (const place of places) {
      const slugs = new Set(this.trees.get(place.tip)?.keys());
      const root = place.checkout && join(place.checkout.path, parent);
      for (const name of root ? listFolder(root) : []) {
        if (!slugs.has(name) && [META, "tasks"].some((part) => exists(`${root}/${name}/${part}`))) {
          slugs.add(name);
        }
      }
      for (const slug of slugs) if (!this.places.get(slug)?.push(place)) this.places.set(slug, [place]);
    }
  }

  get slugs(): string[] {
    return [...this.places.keys()].sort();
  }

  /** Skips a folder that is not a mission, or that exists only on some branch other than its target. */
  async read(slugs: readonly string[], view: MissionView): Promise<Mission[]> {
    if (slugs.length < MANY_MISSIONS) return await this.readTogether(slugs, view);
    expectLongComputation();
    // Two parts are read at a time, so that git reads one while another is parsed.
    const size = Math.ceil(slugs.length / PARTS);
    const parts = Array.from({ length: PARTS }, (_, at) => slugs.slice(at * size, (at + 1) * size));
    return (await mapLimited(parts, (part) => this.readTogether(part, view), 2)).flat();
  }

  private async readTogether(slugs: readonly string[], view: MissionView): Promise<Mission[]> {
    if (slugs.length === 0) return [];
    const [readYaml, homes] = await Promise.all([loadYaml(), this.readHomes(slugs, view)]);
    const coordinated = homes.flatMap(({ home, coordination }) => {
      const tip = coordination && this.tipOf(coordination);
      return coordination && tip ? [{ place: { ...this.placeOf(coordination), tip }, path: home.path }] : [];
    });
    const ledgers = new Map((await this.readAt(coordinated, view)).map((folder) => [folder.path, folder]));
    return homes.map(({ home, target, coordination }) =>
      new Mission(this, home, coordination ? ledgers.get(home.path) ?? null : home, target, readYaml)
    );
  }

  readAll(view: MissionView): Promise<Mission[]> {
    return this.read(this.slugs, view);
  }

  private readAt(wanted: WantedFolder[], view: MissionView): Promise<Folder[]> {
    return (view === "working" ? workingFolders : committedFolders)(this.repo, wanted);
  }

  /** Reads each mission's folder at its first place, then again at the target that the folder names. */
  private async readHomes(slugs: readonly string[], view: MissionView): Promise<MissionHome[]> {
    const found = new Map<string, MissionHome>();
    let asked = slugs.flatMap((slug) =>
      this.places.get(slug)?.slice(0, 1).map((place) => ({ slug, place })) ?? []
    );
    const tried = new Map(slugs.map((slug) => [slug, new Set<string | null>()]));
    while (asked.length > 0) {
      const folders = await this.readAt(
        asked.map(({ slug, place }) => (
          { place, path: this.folderOf(slug), tree: this.trees.get(place.tip)?.get(slug) }
        )),
        view,
      );
      asked = asked.flatMap(({ slug, place }, at) => {
        const home = must(folders[at]);
        const visited = must(tried.get(slug)).add(place.branch);
        const untried = must(this.places.get(slug)).filter((other) => !visited.has(other.branch));
        if (home.files.size === 0) return found.has(slug) || !untried[0] ? [] : [{ slug, place: untried[0] }];
        const { namedTarget: named, coordination } = headerOf(home);
        const target = named !== null && this.refs.branch(named)
          ? named
          : this.fallbackTarget ?? named ?? this.defaultTarget;
        // The default target's or the caller's copy counts, unless the named target turns out to have one.
        const isInView = place.branch === this.defaultTarget ||
          (place.checkout && place.checkout === this.caller);
        if (place.branch === target || isInView) found.set(slug, { home, target, coordination });
        return target === null || visited.has(target) ? [] : [{ slug, place: this.placeOf(target) }];
      });
    }
    return slugs.flatMap((slug) => found.get(slug) ?? []);
  }

  async readOne(slug: string, view: MissionView): Promise<Mission> {
    const [mission] = await this.read([slug], view);
    if (mission) return mission;
    const [uncommitted] = view === "committed" ? await this.read([slug], "working") : [];
    throw uncommitted
      ? refusal(
        "uncommitted-mission",
        `The mission ${slug} is not committed yet.`,
        uncommitted.command(["plan"], "check its packages, and commit it"),
      )
      : noMission(
        `${this.folderOf(slug)} holds no mission, or is not on the branch that it names as its target.`,
      );
  }

  /** The slug of the mission that `given` names. Default: that of the caller's lane, else the only open one. */
  async choose(given?: string): Promise<string> {
    const { slugs } = this;
    if (given !== undefined) return this.named(given.replace(/\/+$/, "").replace(`${this.parent}/`, ""));
    const branch = branchName(this.caller?.ref ?? "").replace(/-lane-[a-z]+$/, "");
    const own = slugs.find((slug) => branch === BRANCH_PREFIX + slug) ??
      slugs.find((slug) => branch === BRANCH_PREFIX + slug.replace(/^\d{3}-/, ""));
    if (own) return own;
    if (slugs[0] && slugs.length === 1) return slugs[0];
    const missions = await this.read(slugs, "working");
    const open = missions.flatMap((mission) => missions.length === 1 || mission.isOpen() ? mission.slug : []);
    if (open[0] && open.length === 1) return open[0];
    if (missions.length === 0) throw noMission(`There is no mission in ${this.parent}/.`);
    throw usageError(
      open.length > 0 ? `Several missions are open: ${listed(open)}.` : "No mission is open.",
      remedy("Name one with --mission SLUG."),
      holdfast(["mission", "board", "--all"], "list them"),
    );
  }

  private named(given: string): string {
    const { slugs } = this;
    const fitting = [
      slugs.filter((slug) => slug === given),
      slugs.filter((slug) => nameOf(slug) === given),
      slugs.filter((slug) => slug.startsWith(given)),
    ].find((found) => found.length > 0) ?? [];
    if (fitting[0] && fitting.length === 1) return fitting[0];
    if (fitting.length > 1) {
      throw usageError(
        `${given} could be any of ${listed(fitting)}.`,
        remedy("Give --mission more of the name."),
      );
    }
    const meant = closest(given, slugs.map(nameOf));
    throw noMission(`There is no mission ${given}.${meant ? ` Did you mean ${meant}?` : ""}`);
  }
}

/** The folder that holds the missions, from the root. */
export function parentOf({ missions }: Config): string {
  return missions.split("/").filter((part) => part !== "" && part !== ".").join("/");
}

/** A slug without the id at its end. */
export function nameOf(slug: string): string {
  return slug.replace(/-[0-9][0-9A-Z]{7}$/, "");
}

function folderTrees(listing?: Listing | null): Map<string, string> {
  return new Map(
    [...listing ?? []].flatMap(([name, entry]) => isFolder(entry) ? [[name, oidOf(entry)]] : []),
  );
}

function noMission(message: string): Error {
  return refusal(
    "no-mission",
    message,
    holdfast(["mission", "board", "--all"], "list the missions"),
    holdfast(["mission", "new", "NAME"], "make one"),
  );
}

export type ChosenMission = { reader: MissionReader; slug: string };

export async function chooseMission(options: MissionOptions): Promise<ChosenMission> {
  const reader = await MissionReader.open(await Context.open(options));
  return { reader, slug: await reader.choose(options.mission) };
}
