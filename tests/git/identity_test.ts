// The user's name in holdfast's commits.
import { assertEquals } from "@std/assert";
import { exits, STRATEGIES, test } from "../support/sandbox.ts";

const NAMES = [
  ["ISO-8859-1", "Zo\\353 M\\374ller", "Zoë Müller"],
  ["KOI8-R", "\\351\\327\\301\\316", "Иван"],
  [null, "Zo\\353", "Zoë"],
];

for (const [encoding, bytes, name] of NAMES) {
  test(`with ${encoding ?? "no"} commitEncoding, a name that is not UTF-8 shows as in git's own commits`, (box) => {
    const repo = box.repo();
    repo.sh(`git config user.name "$(printf '${bytes}')"`);
    if (encoding) repo.git("config", "i18n.commitEncoding", encoding);
    const namesOf = (commit) => repo.git("log", "-1", "--encoding=UTF-8", "--format=%an/%cn", commit);
    for (const strategy of STRATEGIES) {
      assertEquals(namesOf(repo.branch(strategy, { [strategy]: "x\n" })), `${name}/${name}`);
      repo.commit({});
      exits(0, repo.json("land", strategy, "--strategy", strategy));
      assertEquals(namesOf("main"), `${name}/${name}`);
    }
  });
}
