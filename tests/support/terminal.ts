// A real pseudo-terminal.
import { until } from "./sandbox.ts";

/** Runs a shell command under script(1). `shows(text)` waits until the terminal has shown the text. */
export function terminal(repo, command, env = {}) {
  const args = Deno.build.os === "darwin"
    ? ["-q", "/dev/null", "sh", "-c", command]
    : ["-qefc", command, "/dev/null"];
  const child = repo.command("script", args, {
    stdin: "piped",
    stderr: "null",
    env: { TERM: "xterm", ...env },
  }).spawn();
  const keys = child.stdin.getWriter();
  let screen = "";
  const reading = (async () => {
    for await (const chunk of child.stdout.pipeThrough(new TextDecoderStream())) screen += chunk;
  })();
  return {
    shows: (text) => until(() => screen.includes(text), `"${text}" on the screen`),
    type: (text) => keys.write(new TextEncoder().encode(text)),
    async end() {
      const { code } = await child.status;
      await reading;
      await keys.close().catch(() => {});
      return { code, stdout: screen, stderr: "" };
    },
  };
}
