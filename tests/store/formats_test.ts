import { assert, assertEquals } from "@std/assert";
import { CHECKOUT_FORMATS, STATE_FORMATS } from "../../src/cleanup/formats.ts";
import { fillPlace, folderOfPlace } from "../../src/store/place.ts";
import { exits, test } from "../support/sandbox.ts";
import { SOURCES } from "../support/sources.ts";

const FORMATS = [...STATE_FORMATS, ...CHECKOUT_FORMATS];

/** A path that fits the place: the first of each choice, and `word` in each other blank. */
function sampleOf(place, word) {
  const blanks = place.match(/\{[^}]*\}|[A-Z]{2,}/g) ?? [];
  return fillPlace(place, blanks.map((blank) => /^\{(\w+)/.exec(blank)?.[1] ?? word));
}

Deno.test("every format that the source defines is listed, once", async () => {
  const defined = [];
  for (const [file, text] of Object.entries(SOURCES)) {
    for (const [, name] of text.matchAll(/(\w+) = (?:state|checkout)Format\b/g)) {
      defined.push(name);
      assert(
        FORMATS.includes((await import(`../../src/${file}`))[name]),
        `List ${name} in cleanup/formats.ts.`,
      );
    }
  }
  assertEquals(defined.length, FORMATS.length);
  assertEquals(new Set(FORMATS.map(({ definition }) => definition.place)).size, FORMATS.length);
});

Deno.test("a place's folder ends before its first blank", () => {
  assertEquals(
    ["logs/failed-HASH.json", "trash/ID/NAME/entry.json", "landings/{open,closed}/ID.json", "ports.json"].map(
      folderOfPlace,
    ),
    ["logs", "trash", "landings", ""],
  );
});

test.quick("upgrade finds a broken file of every format, and status one of each that is flushed", (box) => {
  const repo = box.repo();
  repo.lane("a", { "a.txt": "a\n" });
  const paths = FORMATS.map((format) => {
    const root = STATE_FORMATS.includes(format) ? ".git/holdfast" : ".git/worktrees/a";
    const path = `${root}/${sampleOf(format.definition.place, "1")}`;
    return repo.write({ [path]: "{" }).file(path);
  });
  assertEquals(exits(0, repo.json("upgrade")).json.state, { checked: paths.length, unreadable: paths });
  const warned = exits(0, repo.json("status")).json.warnings.map((warning) =>
    warning.split(" is unreadable")[0]
  );
  assertEquals(warned.sort(), paths.filter((_, at) => FORMATS[at].definition.durable !== false).sort());
});

test.quick("gc deletes old files of the formats that expire by age, with logs and drafts, and no others", (box) => {
  const repo = box.repo();
  const lasting = ["accepted/x.json", "lanes/x.json", "derive/a/b.json", "ports.json"];
  const expiring = [
    "logs/x-outcome.json",
    "logs/result-x.json",
    "logs/failed-x.json",
    "logs/x-check.log",
    "resolutions/x.json",
    "resolutions/x.json.abc.tmp",
  ];
  const left = () => [...lasting, ...expiring].filter((path) => repo.has(`.git/holdfast/${path}`));
  for (const path of [...lasting, ...expiring]) repo.write({ [`.git/holdfast/${path}`]: "{}" });
  exits(0, repo.json("gc"));
  assertEquals(left(), [...lasting, ...expiring]);
  repo.sh("find .git/holdfast -type f -exec touch -t 200001010000 {} +");
  exits(0, repo.json("gc"));
  assertEquals(left(), lasting);
});
