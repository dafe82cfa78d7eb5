// Makes the demo's repositories: three small shops.
import fs from "node:fs";
import process from "node:process";
import { join } from "../../deps.ts";
import { commitAll, initRepository } from "../../git/as_user.ts";
import type { CommonOptions } from "../../repo/context.ts";
import { must } from "../../system/errors.ts";
import { writeFile } from "../../system/files.ts";
import { start } from "../../work/start.ts";

type Files = Record<string, string>;

interface Shop {
  files: Files;
  lanes: { name: string; subject: string; files: Files }[];
}

const FIRST_FILES: Files = {
  "shop.conf": "title = Shop\n",
  "pages/home.txt": "Welcome.\n",
  "check.sh": 'for page in pages/*; do\n  test -s "$page" || { echo "$page is empty"; exit 1; }\ndone\n',
};

const LANES: Shop["lanes"] = [
  {
    name: "cart",
    subject: "Add a cart, and a new title",
    files: { "pages/cart.txt": "Your cart.\n", "shop.conf": "title = Corner Shop\n" },
  },
  { name: "help", subject: "Add a help page, but leave it empty", files: { "pages/help.txt": "" } },
  { name: "search", subject: "Add a search page", files: { "pages/search.txt": "Search.\n" } },
  { name: "title", subject: "Give the shop another title", files: { "shop.conf": "title = Book Shop\n" } },
];

export const SHOP: Shop = { files: FIRST_FILES, lanes: LANES };

/** While this file exists, the check of the busy shop does not end. So the tour goes the same way on any machine. */
export const SLOW_MARK = ".git/slow";

/** A shop with a slow check, and four good lanes. */
export const BUSY_SHOP: Shop = {
  files: {
    ...FIRST_FILES,
    "holdfast.jsonc": '{ "check": "sh slow.sh && sh check.sh" }\n',
    "slow.sh": 'while [ -e "$(git rev-parse --git-common-dir)/slow" ]; do sleep 0.1; done\n',
  },
  lanes: ["about", "gifts", "maps", "news"].map((name) => (
    { name, subject: `Add the ${name} page`, files: { [`pages/${name}.txt`]: `${name}\n` } }
  )),
};

/** A shop with two task files, and a script that plays the agent. */
export const NIGHT_SHOP: Shop = {
  files: {
    ...FIRST_FILES,
    "holdfast.jsonc": '{ "check": "sh check.sh", "guard": ["check.sh"], "agent": "sh agent.sh" }\n',
    "tasks/prices.md": "Add a page with our prices\n",
    "tasks/hours.md": "Add a page with our hours\n",
    "agent.sh": 'prompt=$(cat)\npage="pages/$HOLDFAST_LANE.txt"\ncase "$prompt" in\n' +
      '  *prices* | *"is empty"*) echo "Ask us." >"$page" ;;\n  *) : >"$page" ;;\nesac\n',
  },
  lanes: [],
};

/** From here on, this process and its children see none of the user's git settings, hooks or identity. */
export function sealEnvironment(folder: string): void {
  for (const name of Object.keys(process.env)) {
    // Keep GIT_EXEC_PATH: a relocated git needs it to find its subcommands.
    if (name.startsWith("GIT_") && name !== "GIT_EXEC_PATH") delete process.env[name];
  }
  Object.assign(process.env, {
    GIT_CONFIG_NOSYSTEM: "1",
    GIT_ATTR_NOSYSTEM: "1",
    GIT_CONFIG_GLOBAL: "/dev/null",
    XDG_CONFIG_HOME: folder,
  });
}

async function commit(cwd: string, subject: string, files: Files): Promise<void> {
  for (const [name, content] of Object.entries(files)) writeFile(join(cwd, name), content);
  await commitAll(cwd, subject);
}

/** Makes the repository at `cwd`, with each lane in a worktree of its own. */
export async function makeShop(
  cwd: string,
  { files: firstFiles, lanes }: Shop,
  { signal }: CommonOptions,
): Promise<void> {
  fs.mkdirSync(cwd);
  await initRepository(cwd, {
    "user.name": "holdfast demo",
    "user.email": "demo@example.com",
    "maintenance.auto": "0",
  });
  await commit(cwd, "Open the shop", firstFiles);
  for (const { name, subject, files } of lanes) {
    const [lane] = await start({ cwd, name, signal });
    await commit(must(lane).path, subject, files);
  }
}
