// Makes the demo's repository: a small shop with four lanes.
import fs from "node:fs";
import process from "node:process";
import { join } from "../deps.ts";
import { commitAll, initRepository } from "../git/as_user.ts";
import { start } from "../jobs/start.ts";
import type { CommonOptions } from "../repo/context.ts";
import { must } from "../system/errors.ts";
import { writeFile } from "../system/files.ts";

type Files = Record<string, string>;

const FIRST_FILES: Files = {
  "shop.conf": "title = Shop\n",
  "pages/home.txt": "Welcome.\n",
  "check.sh": 'for page in pages/*; do\n  test -s "$page" || { echo "$page is empty"; exit 1; }\ndone\n',
};

export const LANES: { name: string; subject: string; files: Files }[] = [
  {
    name: "cart",
    subject: "Add a cart, and a new title",
    files: { "pages/cart.txt": "Your cart.\n", "shop.conf": "title = Corner Shop\n" },
  },
  { name: "help", subject: "Add a help page, but leave it empty", files: { "pages/help.txt": "" } },
  { name: "search", subject: "Add a search page", files: { "pages/search.txt": "Search.\n" } },
  { name: "title", subject: "Give the shop another title", files: { "shop.conf": "title = Book Shop\n" } },
];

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
export async function makeShop(cwd: string, { signal }: CommonOptions): Promise<void> {
  fs.mkdirSync(cwd);
  await initRepository(cwd, {
    "user.name": "holdfast demo",
    "user.email": "demo@example.com",
    "maintenance.auto": "0",
  });
  await commit(cwd, "Open the shop", FIRST_FILES);
  for (const { name, subject, files } of LANES) {
    const [lane] = await start({ cwd, name, signal });
    await commit(must(lane).path, subject, files);
  }
}
