// `holdfast hook`: reads an agent's event on stdin, and prints the answer that the agent expects.
import { Buffer } from "node:buffer";
import fs from "node:fs";
import process from "node:process";
import type { HookOptions } from "../agents/hook.ts";
import { AGENT_NAMES } from "../agents/names.ts";
import { command } from "../cli/command.ts";
import { hook } from "../library.ts";
import { interruption } from "../system/errors.ts";
import { isTerminal, STDIN } from "../system/streams.ts";
import { parseJson } from "../system/text.ts";
import { shared } from "./shared.ts";

export const HOOK = command({
  name: "hook",
  summary: "Handle an event from a coding agent's hooks.",
  description: [
    `AGENT is one of ${
      AGENT_NAMES.join(", ")
    }. The agent calls this itself, with the event as JSON on stdin, ` +
    "once agents install --hooks has set it up.",
    "SessionStart gets a short status. Claude Code's WorktreeCreate starts a lane, or goes on with the one of that " +
    "name. Its WorktreeRemove cleans the lane, and exits 1 if it stays, as one with work that has not landed does.",
  ],
  operands: { agent: { usage: "AGENT", completes: AGENT_NAMES } },
  flags: shared("wait"),
  examples: [[
    'echo \'{"hook_event_name":"SessionStart"}\' | holdfast hook claude',
    "see what a session is told",
  ]],
  async run(options: Omit<HookOptions, "input">) {
    const input = isTerminal(STDIN) ? undefined : parseJson(await readInput(options.signal));
    const result = await hook({ ...options, input });
    // Claude Code runs this file before each shell command of the session.
    const variables = process.env.CLAUDE_ENV_FILE;
    if (variables && result.port !== null) {
      fs.appendFileSync(variables, `export HOLDFAST_PORT=${result.port}\n`);
    }
    return { json: result, lines: result.output === "" ? [] : [result.output] };
  },
});

function readInput(signal: AbortSignal | undefined): Promise<string> {
  const chunks: Buffer[] = [];
  return new Promise((done, fail) => {
    signal?.addEventListener("abort", () => fail(interruption()));
    process.stdin.on("data", (chunk: Buffer) => chunks.push(chunk)).once("error", fail)
      .once("end", () => done(new TextDecoder().decode(Buffer.concat(chunks))));
  });
}
