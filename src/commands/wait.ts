// `holdfast wait`: waits for a landing, and prints what its own `land` would have.
import { command } from "../cli/command.ts";
import type { WaitOptions } from "../landing/wait.ts";
import { wait } from "../library.ts";
import { landedOutcome } from "./landing_text.ts";
import { LANDING_ID } from "./shared.ts";

export const WAIT = command({
  name: "wait",
  summary: "Wait for a landing, and give its result.",
  description: [
    "It prints what that landing's own land command printed, and exits with the same code, also long after it ended. Where " +
    "the landing is open and its process is dead, it exits 3. It runs no check and takes no lock.",
    "For a pull request it polls the remote, and after the merge it finishes the landing as resume does.",
    "A lane's name may be given for the id. With neither it takes the latest landing of the current lane, else the only one under way, else the latest.",
  ],
  operands: LANDING_ID,
  flags: {
    timeout: { value: "SECONDS", number: true, help: "Exit 3 after this long. The landing goes on." },
  },
  examples: [["holdfast wait k3x9v2md --timeout 100", "come back to a detached landing"]],
  run: async (options: WaitOptions) => landedOutcome(await wait(options)),
});
