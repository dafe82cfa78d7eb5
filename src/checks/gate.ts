// Says which checks a candidate has to pass.
import { type ConfiguredCheck, configuredChecks } from "../repo/check_config.ts";
import type { CheckRow } from "../repo/check_row.ts";
import { type Config, CONFIG_FILE } from "../repo/config.ts";
import type { Target } from "../repo/target.ts";
import { groupBy } from "../system/collections.ts";
import type { Candidate } from "./candidate.ts";

/** One command that has to pass, with the config that prepares its checkout. */
export interface Check extends ConfiguredCheck, Pick<CheckRow, "variant"> {
  config: Config;
  /** Equal for two checks that do the same. */
  key: string;
  /** Why `guard` refuses without a run: the config is changed, or guarded files are and no check is to run. */
  refusal?: "config" | "no-check";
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
  const { check, alsoCheck } = options;
  if (check === false) return [];
  const ofConfig = (config: Config): Check[] =>
    [check ?? config.check, alsoCheck].flatMap(configuredChecks).map((one) => {
      const { name, run, paths } = one;
      const key = JSON.stringify([run, config.setup, config.copy, ...name === null ? [] : [name, paths]]);
      return { ...one, config, key, variant: null };
    });
  const old = new Set(ofConfig(target).map(({ key }) => key));
  const all = options.newGate ? ofConfig(own) : [...ofConfig(target), ...ofConfig(own)];
  return [...groupBy(all, ({ key }) => key).values()].flatMap(([one]) =>
    one ? { ...one, variant: old.has(one.key) ? null : "new" } : []
  );
}

/** What `guard` asks of a candidate. No option but `--allow-guarded` changes that, so it is the config's own checks. */
export function guardChecksOf(
  options: GateOptions,
  config: Config,
  { guarded }: Partial<Candidate>,
): Check[] {
  const refusing = (refusal: "config" | "no-check"): Check[] => [
    { name: null, run: "", config, key: refusal, variant: "guarded", refusal },
  ];
  if (!guarded) return [];
  if (guarded.paths.includes(CONFIG_FILE)) return refusing("config");
  if (options.check === false && config.check !== undefined) return refusing("no-check");
  const checks = checksOf(config.check === undefined ? options : {}, config);
  return checks.map((check) => ({ ...check, variant: "guarded" }));
}

/** The commands that the target's config and the caller's options ask for, as one line. */
export function checkCommandOf(options: GateOptions, { config }: Pick<Target, "config">): string | undefined {
  return checksOf(options, config).map(({ name, run }) => name === null ? run : `(${run})`).join(" && ") ||
    undefined;
}
