// This folder is the command line. catalog*.ts describe the commands. Each command's file turns its flags
// into a library call, and the result into text and JSON. This file runs a command, and returns its exit code.
import process from "node:process";
import { usesOfflineAdapters } from "../deps.ts";
import type { CommonOptions } from "../repo/context.ts";
import { EXIT, explained, usageError } from "../system/errors.ts";
import { VERSION, VERSION_LINE } from "../version.ts";
import { type CommandLine, helpRemedy, parseCommandLine } from "./arguments.ts";
import { COMMANDS } from "./catalog.ts";
import { commandHelp, groupHelp, overview } from "./help.ts";
import type { Outcome } from "./spec.ts";
import { Terminal } from "./terminal.ts";

const SCHEMA = 1;

export async function main(argv: string[]): Promise<number> {
  // Guess these two, so that an error in parsing the command line can be printed.
  let wantsJson = argv.slice(0, argv.includes("--") ? argv.indexOf("--") : undefined).includes("--json");
  let terminal = new Terminal({ quiet: false, verbose: false });
  try {
    const line = parseCommandLine(argv, COMMANDS);
    wantsJson = line.isOn("json");
    terminal = new Terminal({ quiet: line.isOn("quiet"), verbose: line.isOn("verbose") });
    const { exitCode = EXIT.done, json, lines = [], summary = [], error } = await dispatch(line, terminal);
    if (!wantsJson) terminal.answer(lines);
    if (error) throw error.with({ details: { ...json, ...error.details } });
    if (wantsJson) terminal.json({ schema: SCHEMA, ok: exitCode === EXIT.done, ...json });
    terminal.summary(summary);
    return exitCode;
  } catch (thrown) {
    const error = explained(thrown);
    terminal.error(error);
    if (error.code === "internal" && argv.includes("--verbose") && thrown instanceof Error) {
      terminal.summary([thrown.stack ?? ""]);
    }
    if (wantsJson) {
      const { code, message, remedies, details } = error;
      const actions = remedies.map(({ action }) => action);
      terminal.json({ schema: SCHEMA, ok: false, ...details, error: { code, message, remedies: actions } });
    }
    return error.exitCode;
  }
}

async function dispatch(line: CommandLine, terminal: Terminal): Promise<Outcome> {
  const { command, group } = line;
  const version = { version: VERSION, offlineAdapters: usesOfflineAdapters };
  if (line.isOn("version")) return { json: version, lines: [VERSION_LINE] };
  const help = (): string[] => command ? commandHelp(command) : group ? groupHelp(group) : overview();
  if (line.isOn("help")) return { json: { help: help().join("\n") }, lines: help() };
  if (!command) throw usageError(`A command is needed.\n\n${help().join("\n")}`, helpRemedy(group));

  const { run } = await command.load();
  return await run({ ...line, common: commonOptions(line, terminal) });
}

function commonOptions(line: CommandLine, terminal: Terminal): CommonOptions {
  const stop = new AbortController();
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) process.on(signal, () => stop.abort());
  return {
    cwd: line.text("directory"),
    signal: stop.signal,
    onProgress: terminal.onProgress,
    confirm: line.isOn("yes") ? undefined : () => terminal.confirm(stop.signal),
    wait: line.number("wait"),
  };
}
