// A mission for `run`, whose scripted agent and reviewer go by a word in each package's prompt.
import { packageText, TestMission } from "./missions.ts";
import { RunScene } from "./run.ts";

const READ = `set -- $(grep '^Package ' "$prompt"); id=$2; does=$3`;

/**
 * `does` is `good`; `sloppy` or `breaks`, which the review or the check refuses once; `hopeless`, which the review
 * always refuses; `unanswered`; or `clashes`, which conflicts with main.
 */
export function missionScene(box, packages, options) {
  const scene = new RunScene(box);
  box.write({ "tools/asked/.keep": "", "tools/reviewed/.keep": "" });
  const main = scene.repo.path;
  const agent = scene.command(
    "agent",
    `cp "$prompt" "$tools/asked/$id $HOLDFAST_ATTEMPT"; mkdir -p src/$id; rm -f bad-$id; echo good >src/$id/code
    case "$does $HOLDFAST_ATTEMPT" in
      "sloppy 1" | hopeless*) echo sloppy $HOLDFAST_ATTEMPT >src/$id/code;;
      "breaks 1") touch bad-$id;;
      "clashes 1") cd '${main}'; mkdir -p src/$id; echo other >src/$id/code; git add src; git commit -qm other;;
    esac`,
    READ,
  );
  const reviewer = scene.command(
    "reviewer",
    `cp "$prompt" "$tools/reviewed/$id $HOLDFAST_ATTEMPT"
    if grep -q '^+sloppy' "$prompt"; then echo '{"approve": false, "reason": "It is sloppy."}' >"$HOLDFAST_RESULT"
    elif [ $does != unanswered ]; then echo '{"approve": true}' >"$HOLDFAST_RESULT"; fi`,
    READ,
  );
  const files = Object.fromEntries(
    Object.entries(packages).map((
      [id, spec],
    ) => [`tasks/${id}.md`, `${packageText(id, spec)}Package ${id} ${spec.does}\n`]),
  );
  const mission = new TestMission(scene.repo, packages, { ...options, files });
  return { scene, mission, args: ["--mission", "demo", "--agent", agent, "--reviewer", reviewer] };
}
