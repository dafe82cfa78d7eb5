// Says in words what resolved a conflict. This file loads no job.
import type { ResolvedBy } from "../claim/claim.ts";

export const HOW_RESOLVED: Record<ResolvedBy, string> = {
  remembered: "by a remembered resolution",
  union: "by the union rule",
  json: "by the json rule",
  regenerate: "by the regenerate rule",
  resolve: "by the --resolve command",
  person: "by hand",
};
