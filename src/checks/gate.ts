// Says which checks a candidate has to pass.
import type { Config } from "../repo/config.ts";
import type { Target } from "../repo/target.ts";
import { groupBy } from "../system/collections.ts";

/** One command that has to pass, with the config that prepares its checkout. */
export interface Check {
  run: string;
  config: Config;
  /** Equal for two checks that do the same. */
  key: string;
  /** The candidate's own config asks for it, and the target's does not. */
  isNew: boolean;
}

/** What a caller has said about the gate. */
export interface GateOptions {
  /** False: no check. A command: that one, in place of the config's. */
  check?: string | false;
  /** A command that has to pass beside the config's. */
  alsoCheck?: string;
  /** Only the candidate's own config counts. */
  newGate?: boolean;
}

/** The target's checks, then those of the candidate's `own` config that differ from them. */
export function checksOf(options: GateOptions, target: Config, own: Config = target): Check[] {
  if (options.check === false) return [];
  const { check, alsoCheck } = options;
  const ofConfig = (config: Config): Omit<Check, "isNew">[] =>
    [check ?? config.check, alsoCheck].flatMap((run) =>
      run === undefined ? [] : { run, config, key: JSON.stringify([run, config.setup, config.copy]) }
    );
  const old = new Set(ofConfig(target).map(({ key }) => key));
  const all = options.newGate ? ofConfig(own) : [...ofConfig(target), ...ofConfig(own)];
  return [...groupBy(all, ({ key }) => key).values()].flatMap(([one]) =>
    one ? { ...one, isNew: !old.has(one.key) } : []
  );
}

/** The commands that the target's config and the caller's options ask for, as one line. */
export function checkCommandOf(options: GateOptions, { config }: Pick<Target, "config">): string | undefined {
  return checksOf(options, config).map(({ run }) => run).join(" && ") || undefined;
}
