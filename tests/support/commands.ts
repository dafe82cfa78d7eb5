import { GROUPS } from "../../src/commands/commands.ts";

export const COMMANDS = Object.values(GROUPS).flat();
