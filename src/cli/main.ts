// This folder is the command line: parser, help, completions and terminal. The commands themselves are in commands/.
// This file runs a command, and returns its exit code.
import process from "node:process";
import { usesOfflineAdapters } from "../deps.ts";
import type { CommonOptions } from "../repo/context.ts";
import { EXIT, explained, usageError } from "../system/errors.ts";
import { VERSION, VERSION_LINE } from "../version.ts";
import { type CommandLine, parseCommandLine } from "./arguments.ts";
import type { Call, Groups, Outcome } from "./command.ts";
import { plainly, spellerFor } from "./remedies.ts";
import { Terminal } from "./terminal.ts";
import { helpRemedy } from "./unknown_command.ts";

const SCHEMA = 1;

export async function main(argv: string[], groups: Groups): Promise<number> {
  // Guess these two, so that an error in parsing the command line can be printed.
  let wantsJson = argv.slice(0, argv.includes("--") ? argv.indexOf("--") : undefined).includes("--json");
  let terminal = new Terminal({ quiet: false, verbose: false });
  // A command line that cannot be parsed has only remedies that show help.
  let spell = plainly;
  try {
    const commands = Object.values(groups).flat();
    const line = parseCommandLine(argv, commands);
    wantsJson = line.isOn("json");
    terminal = new Terminal({ quiet: line.isOn("quiet"), verbose: line.isOn("verbose") });
    spell = await spellerFor(line, commands);
    const outcome = await dispatch(line, groups, terminal, spell);
    const { exitCode = EXIT.done, json, lines = [], summary = [], error } = outcome;
    if (!wantsJson) terminal.answer(lines);
    if (error) throw error.with({ details: { ...json, ...error.details } });
    if (wantsJson) terminal.json({ schema: SCHEMA, ok: exitCode === EXIT.done, ...json });
    else terminal.summary(summary.map(spell));
    return exitCode;
  } catch (thrown) {
    const found = explained(thrown);
    const error = found.with({ remedies: found.remedies.map((way) => ({ ...way, action: spell(way) })) });
    // The JSON has the whole error. One line stays, for a log that keeps only stderr, unless the error is no fault.
    if (!wantsJson) terminal.error(error);
    else if (error.code !== "nothing-ready") {
      terminal.error(error.with({ message: error.message.split("\n", 1)[0], remedies: [] }));
    }
    if (error.code === "internal" && argv.includes("--verbose") && error.cause instanceof Error) {
      terminal.summary([error.cause.stack ?? ""]);
    }
    if (wantsJson) {
      const { code, message, remedies, details } = error;
      const actions = remedies.map(({ action }) => action);
      terminal.json({ schema: SCHEMA, ok: false, ...details, error: { code, message, remedies: actions } });
    }
    return error.exitCode;
  }
}

async function dispatch(
  line: CommandLine,
  groups: Groups,
  terminal: Terminal,
  spell: Call["spell"],
): Promise<Outcome> {
  const { command, group, isOn } = line;
  if (isOn("version")) {
    return { json: { version: VERSION, offlineAdapters: usesOfflineAdapters }, lines: [VERSION_LINE] };
  }
  if (!command || isOn("help")) {
    const help = (await import("./help.ts")).helpFor(groups, line).join("\n");
    if (isOn("help")) return { json: { help }, lines: [help] };
    throw usageError(`A command is needed.\n\n${help}`, helpRemedy(group));
  }
  return await command.run({ ...commonOptions(line, terminal), spell, ...line.options }, {
    spell,
    json: isOn("json"),
    quiet: isOn("quiet"),
    verbose: isOn("verbose"),
    endStep: () => terminal.endStep(),
    showBoard: (linesFor) => terminal.showBoard(linesFor),
    commands: Object.values(groups).flat(),
  });
}

function commonOptions(line: CommandLine, terminal: Terminal): CommonOptions {
  const stop = new AbortController();
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) process.on(signal, () => stop.abort());
  return {
    cwd: line.directory,
    signal: stop.signal,
    onProgress: terminal.onProgress,
    confirm: line.isOn("yes") ? undefined : () => terminal.confirm(stop.signal),
  };
}
