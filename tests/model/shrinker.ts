// Cuts a failing sequence down, for as long as it fails in the same way.

/** What a step makes sense without. */
const OPTIONAL = ["kill", "forbidden", "aborts", "inLane", "hasCheck", "hasDecoy"];

/** Simpler forms of one step. */
function simplerSteps(step) {
  const without = (key) => step[key].map((_, at) => ({ ...step, [key]: step[key].toSpliced(at, 1) }));
  return [
    ...OPTIONAL.filter((key) => step[key]).map((key) => ({ ...step, [key]: undefined })),
    ...step.callers?.length > 1 ? without("callers") : [],
    ...step.callers?.flatMap((caller, at) =>
      simplerSteps(caller).map((simpler) => ({ ...step, callers: step.callers.with(at, simpler) }))
    ) ?? [],
    ...step.edits ? without("edits") : [],
    ...step.flags ? without("flags") : [],
    ...step.lanes?.length > 1 ? without("lanes") : [],
    ...step.strategy && step.strategy !== "merge" ? [{ ...step, strategy: "merge" }] : [],
  ];
}

/** Returns the record of a sequence from which no step, edit, flag or kill can be dropped. */
export async function shrink(template, record) {
  let best = record;
  const tryOut = async (steps) => {
    const tried = await template.playSteps(steps);
    if (tried.fault?.kind !== record.fault.kind) return false;
    best = tried;
    return true;
  };
  for (let before = null; before !== best;) {
    before = best;
    for (let at = best.steps.length - 2; at >= 0; at = Math.min(at - 1, best.steps.length - 2)) {
      await tryOut(best.steps.toSpliced(at, 1));
    }
    for (let at = 0; at < best.steps.length; at++) {
      for (const simpler of simplerSteps(best.steps[at])) {
        if (await tryOut(best.steps.with(at, simpler))) break;
      }
    }
  }
  return best;
}
