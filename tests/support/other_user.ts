// Runs holdfast as a user who is not root, among files that root owns.
import { BINARY, findTool } from "./sandbox.ts";

export const AS_OTHER_USERS = { ignore: Deno.uid() !== 0 || !findTool("setpriv") };

const USER = 61003;

/** Gives the sandbox to that user. Returns their `holdfast --yes --json`, run in `folder`. */
export function handOver(box, folder) {
  box.git("config", "--global", "safe.directory", "*");
  box.sh(`cp '${BINARY}' holdfast; chown -R ${USER}:${USER} .`);
  const user = [`--reuid=${USER}`, `--regid=${USER}`, "--clear-groups"];
  return (...args) => folder.run("setpriv", [...user, box.file("holdfast"), "--yes", "--json", ...args]);
}
