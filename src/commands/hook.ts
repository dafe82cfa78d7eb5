// `holdfast hook`: reads an agent's event on stdin, and prints the answer that the agent expects.
import { Buffer } from "node:buffer";
import fs from "node:fs";
import process from "node:process";
import { hook } from "../agents/hook.ts";
import { EXTENSIONS } from "../extensions.ts";
import { interruption, must } from "../system/errors.ts";
import { parseJson } from "../system/text.ts";
import type { Call, Outcome } from "./spec.ts";
import { isTerminal, STDIN } from "./terminal.ts";

export async function run(call: Call): Promise<Outcome> {
  const input = isTerminal(STDIN) ? undefined : parseJson(await readInput(call.common.signal));
  const result = await hook({ ...call.common, agent: must(call.operands[0]), input }, EXTENSIONS);
  // Claude Code runs this file before each shell command of the session.
  const variables = process.env.CLAUDE_ENV_FILE;
  if (variables && result.port !== null) {
    fs.appendFileSync(variables, `export HOLDFAST_PORT=${result.port}\n`);
  }
  return { json: result, lines: result.output === "" ? [] : [result.output] };
}

function readInput(signal: AbortSignal | undefined): Promise<string> {
  const chunks: Buffer[] = [];
  return new Promise((done, fail) => {
    signal?.addEventListener("abort", () => fail(interruption()));
    process.stdin.on("data", (chunk: Buffer) => chunks.push(chunk)).once("error", fail)
      .once("end", () => done(new TextDecoder().decode(Buffer.concat(chunks))));
  });
}
