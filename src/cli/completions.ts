// Lists the words that may come next on a command line.
import process from "node:process";
import { HEADS, readRefs } from "../git/refs.ts";
import { listWorktrees } from "../git/worktrees.ts";
import { type CommonOptions, Context } from "../repo/context.ts";
import { REMOTES } from "../repo/newest_target.ts";
import { printable } from "../system/text.ts";
import {
  type Command,
  type Completion,
  type Flag,
  flagNamed,
  flagsOf,
  isTrailing,
  operandAt,
} from "./command.ts";

export interface Candidate {
  word: string;
  about?: string;
}

/** Words to choose from, or the kind of path that the shell should offer by itself. */
export type Choices = Candidate[] | "file" | "folder";

/** What is known from the words before the one that is being typed. */
interface Position {
  commands: Command[];
  /** The words of the command's name so far, each followed by a space. */
  stem: string;
  command?: Command;
  operands: string[];
  /** The flag whose value comes next. */
  awaited?: Flag;
  isAfterDashes?: boolean;
  cwd?: string;
  /** The value of `--mission`. */
  mission?: string;
}

/** Reads the words so far. Unlike the parser it rejects nothing, because the line is unfinished. */
function positionAfter(commands: Command[], words: string[]): Position {
  const at: Position = { commands, stem: "", operands: [] };
  for (const word of words.flatMap((word) => /^(--[^=]+)=(.*)$/s.exec(word)?.slice(1) ?? word)) {
    if (at.awaited) {
      if (at.awaited.name === "directory") at.cwd = word.replace(/^~(?=\/|$)/, () => process.env.HOME ?? "~");
      if (at.awaited.name === "mission") at.mission = word;
      at.awaited = undefined;
    } else if (word === "--") at.isAfterDashes = true;
    else if (word.startsWith("-") && !at.isAfterDashes) {
      const flag = flagNamed(at.command, word);
      if (flag?.value) at.awaited = flag;
    } else if (at.command) at.operands.push(word);
    else if (word !== "help" || at.stem) {
      at.command = commands.find(({ name }) => name === at.stem + word);
      at.stem += `${word} `;
    }
  }
  return at;
}

function commandsAfter({ commands, stem }: Position): Candidate[] {
  const found = new Map<string, string>();
  for (const { name, summary } of commands.filter(({ name }) => name.startsWith(stem))) {
    const [word = "", member] = name.slice(stem.length).split(" ");
    found.set(word, member ? [found.get(word), member].filter(Boolean).join(", ") : summary);
  }
  return Array.from(found, ([word, about]) => ({ word, about }));
}

async function branches(options: CommonOptions, under = HEADS): Promise<Candidate[]> {
  const refs = await readRefs((await Context.open(options)).repo, [under]);
  return Array.from(refs.under(under).keys(), (word) => ({ word }));
}

/** The branches, and the folders of the linked worktrees that are on none. */
async function lanes(options: CommonOptions): Promise<Candidate[]> {
  const worktrees = await listWorktrees((await Context.open(options)).repo);
  const detached = worktrees.filter(({ ref, isMain }) => ref === null && !isMain);
  return [...await branches(options), ...detached.map(({ path }) => ({ word: path, about: "detached" }))];
}

/** The lanes that the landing `id` took, or that any did. They have no branch any more. */
async function landedLanes(options: CommonOptions, id?: string): Promise<Candidate[]> {
  const { landings } = await (await import("../status/log.ts")).log(options);
  const names = landings.filter((row) => id === undefined || row.id === id)
    .flatMap(({ lanes, notTaken }) =>
      lanes.map(({ name }) => name).filter((name) => !notTaken.includes(name))
    );
  return Array.from(new Set(names), (word) => ({ word }));
}

async function landings(options: CommonOptions): Promise<Candidate[]> {
  const [{ log }, { queueRows }] = await Promise.all([
    import("../status/log.ts"),
    import("../records/queue_rows.ts"),
  ]);
  const described = (word: string, state: string, lanes: string[]): Candidate => (
    { word, about: `${state}: ${lanes.slice(0, 5).join(", ")}` }
  );
  const queue = queueRows((await Context.open(options)).repo);
  const recorded = (await log(options)).landings.filter(({ id }) => !queue.some((row) => row.id === id));
  return [
    ...queue.map(({ id, state, lanes }) => described(id, state, lanes)),
    ...recorded.map(({ id, outcome, lanes }) => described(id, outcome, lanes.map(({ name }) => name))),
  ];
}

async function missions(options: CommonOptions): Promise<Candidate[]> {
  const { MissionReader } = await import("../mission/reader.ts");
  return (await MissionReader.open(await Context.open(options))).slugs.map((word) => ({ word }));
}

async function packages(options: CommonOptions, mission?: string): Promise<Candidate[]> {
  const board = await (await import("../mission/board/board.ts")).missionBoard({ ...options, mission });
  return Object.entries(board.packages).map(([word, { state, title }]) => (
    { word, about: printable(`${state}: ${title}`) }
  ));
}

async function valuesOf(
  kind: Completion | undefined,
  { cwd, operands, mission }: Position,
): Promise<Choices> {
  if (kind === "file" || kind === "folder") return kind;
  if (typeof kind !== "string") return (kind ?? []).map((word) => ({ word }));
  const options = { cwd };
  const sources = {
    branch: () => [branches(options)],
    "any-branch": () => [branches(options), branches(options, REMOTES)],
    landing: () => [landings(options)],
    "landing-or-lane": () => [landings(options), lanes(options), landedLanes(options)],
    lane: () => [lanes(options)],
    "landed-lane": () => [landedLanes(options, operands[0])],
    mission: () => [missions(options)],
    package: () => [packages(options, mission)],
  }[kind]();
  // On any error, such as being outside a repository, offer nothing: a Tab must not print errors.
  const found = (await Promise.all(sources.map((source) => source.catch(() => [])))).flat();
  return [...new Map(found.map((one) => [one.word, one])).values()];
}

async function choicesAt(at: Position, typed: string): Promise<Choices> {
  const { command, operands, awaited, isAfterDashes } = at;
  if (awaited) return await valuesOf(awaited.completes, at);
  if (isAfterDashes && command?.operands.some(isTrailing)) return "file";
  const flags = flagsOf(command).map(({ name, help }) => ({ word: `--${name}`, about: help }));
  if (typed.startsWith("-") && !isAfterDashes) return flags;
  if (!command) return commandsAfter(at);
  const operand = operandAt(command, operands.length);
  if (!operand) return flags;
  const values = await valuesOf(operand.completes, at);
  return typeof values === "string" ? values : values.filter(({ word }) => !operands.includes(word));
}

/** The completions of the last of `words`, which are the words after `holdfast`. */
export async function choicesFor(commands: Command[], words: string[]): Promise<Choices> {
  const [, flag = "", typed = ""] = /^(--[^=]+=)?(.*)$/s.exec(words.at(-1) ?? "") ?? [];
  const choices = await choicesAt(
    positionAfter(commands, [...words.slice(0, -1), ...flag ? [flag.slice(0, -1)] : []]),
    typed,
  );
  if (typeof choices === "string") return choices;
  return choices.filter(({ word }) => word.startsWith(typed)).map((one) => ({
    ...one,
    word: flag + one.word,
  }));
}
