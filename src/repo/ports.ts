// Gives each lane and each scratch checkout a block of ten ports, so that their servers can run side by side.
import { isAbsolute, relative, resolve } from "../deps.ts";
import { HEADS, readRefs } from "../git/refs.ts";
import type { Repository } from "../git/repository.ts";
import { stateFormat } from "../store/format.ts";
import { fields, isNumber, mapOf } from "../store/shape.ts";
import { hasCode } from "../system/errors.ts";
import { exists } from "../system/files.ts";
import { fileKey } from "../system/text.ts";
import { Context } from "./context.ts";
import { withLock } from "./lock.ts";

export const PORTS_IN_BLOCK = 10;
/** The blocks end below 32768, from where Linux takes the ports of outgoing connections. */
const FIRST_PORT = 20_000;
const BLOCKS = 1200;

/** A lane by its name, or a scratch checkout by its admin folder. */
export type PortHolder = { lane: string } | { gitDir: string };

/**
 * A block stays with its holder's name after the holder is gone, so a lane that `undo` brings back has its ports.
 * Such blocks are freed only when no other is left.
 */
export const PORTS = stateFormat({
  place: "ports.json",
  version: 1,
  shape: fields({ blocks: mapOf(isNumber) }),
  holds: "Who has which block of [ports](setup.md#ports). At most 1,200 entries.",
  until: "You delete it",
});

/** The first port of each block, by `keyOf` its holder. */
type Blocks = Record<string, number>;

const readBlocks = (repo: Repository): Blocks => PORTS.file(repo).read()?.blocks ?? {};

/** The ref or the folder that exists for as long as the holder does. */
function keyOf(repo: Repository, holder: PortHolder): string {
  if ("gitDir" in holder) return relative(repo.commonDir, holder.gitDir);
  // A lane on no branch is named by its folder.
  return isAbsolute(holder.lane) ? holder.lane : HEADS + holder.lane;
}

/** Looks up the first port of lanes, and gives out none. */
export function portsOfLanes(repo: Repository): (lane: string) => number | null {
  const blocks = readBlocks(repo);
  return (lane) => blocks[keyOf(repo, { lane })] ?? null;
}

/** The first port of the holder's block, which it gets now if it has none. Null, with a warning, where none is free. */
export async function reservePorts(context: Context, holder: PortHolder): Promise<number | null> {
  const { repo } = context;
  const key = keyOf(repo, holder);
  // The lock is held for an instant, so the caller's `--wait`, which may be 0, does not apply.
  const withoutTimeout = new Context(repo, { ...context.options, wait: undefined });
  return readBlocks(repo)[key] ?? await withLock(withoutTimeout, "ports", key, async () => {
    let blocks = readBlocks(repo);
    let port = blocks[key] ?? await freeBlock(repo, key, blocks);
    if (port === null) {
      blocks = await stillHeld(repo, blocks);
      port = await freeBlock(repo, key, blocks);
    }
    if (port === null) context.warn(`All ${BLOCKS} blocks of ports are taken, so HOLDFAST_PORT is not set.`);
    else PORTS.file(repo).write({ blocks: { ...blocks, [key]: port } });
    return port;
  });
}

/** The variable for a command that runs in a checkout. Without a block, the caller's own is not passed on. */
export function portVariable(port: number | null): { HOLDFAST_PORT: string | undefined } {
  return { HOLDFAST_PORT: port?.toString() };
}

/** The search starts at a place that depends on the repository, so that two repositories seldom meet. */
async function freeBlock(repo: Repository, key: string, blocks: Blocks): Promise<number | null> {
  const taken = new Set(Object.values(blocks));
  const start = Number(BigInt(`0x${fileKey(`${key} ${repo.commonDir}`)}`) % BigInt(BLOCKS));
  for (let step = 0; step < BLOCKS; step++) {
    const first = FIRST_PORT + (start + step) % BLOCKS * PORTS_IN_BLOCK;
    if (taken.has(first)) continue;
    const inUse = await Promise.all(Array.from({ length: PORTS_IN_BLOCK }, (_, at) => isInUse(first + at)));
    if (!inUse.includes(true)) return first;
  }
  return null;
}

/** Whether a program listens there. Where a sandbox forbids finding out, the port counts as free. */
async function isInUse(port: number): Promise<boolean> {
  // Loaded here, so that a bundle does not load it at every start.
  const { createServer } = await import("node:net");
  return await new Promise((answer) => {
    const server = createServer();
    server.once("error", (error) => answer(hasCode(error, "EADDRINUSE")));
    server.listen(port, "127.0.0.1", () => server.close(() => answer(false)));
  });
}

async function stillHeld(repo: Repository, blocks: Blocks): Promise<Blocks> {
  const { tips } = await readRefs(repo, [HEADS]);
  const isThere = (key: string): boolean =>
    key.startsWith(HEADS) ? tips.has(key) : exists(resolve(repo.commonDir, key));
  return Object.fromEntries(Object.entries(blocks).filter(([key]) => isThere(key)));
}
