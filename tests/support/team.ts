// A clone, its remote, and a colleague who pushes.
import { configured } from "./scratch.ts";

/** A clone whose lanes are pushed under their own names. A colleague has squashed `merged`, which is not fetched yet. */
export function team(box, lanes = []) {
  box.repo("seed");
  box.sh("git clone -q --bare seed origin.git; git clone -q origin.git repo");
  const [origin, repo] = [box.at("origin.git"), box.at("repo")];
  for (const name of ["merged", ...lanes]) {
    repo.lane(name, { [name]: "x\n" }).git("push", "-qu", "origin", name);
  }
  box.at("seed").sh("echo x >merged; git add .; git commit -qm squashed; git push -q ../origin.git main");
  return { origin, repo };
}

/** A clone of a project with this config. `push` commits and pushes files from a colleague's clone, `other`. */
export function configuredTeam(box, config, files) {
  configured(box, config, files, "seed");
  box.sh("git clone -q --bare seed origin; git clone -q origin repo; git clone -q origin other");
  const other = box.at("other");
  const push = (changes) => {
    other.git("pull", "--quiet");
    other.commit(changes);
    other.git("push", "--quiet");
  };
  return { repo: box.at("repo"), origin: box.at("origin"), push };
}
