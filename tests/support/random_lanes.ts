// Seeded repositories whose lanes do all that makes merging hard.

function randomFrom(seed) {
  let state = Math.imul(seed + 1, 0x9e3779b1) >>> 0;
  const below = (limit) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor(state / 2 ** 32 * limit);
  };
  return { below, pick: (items) => items[below(items.length)] };
}

const file = (content, mode = "100644") => ({ mode, content });
const textOf = (name) => Array.from({ length: 30 }, (_, at) => `line ${at} of ${name}\n`).join("");
const gitlink = (number) => file(String(number).padStart(40, "1"), "160000");
const driverScript = (mark) =>
  file(`echo "merging $4: 1"; printf 0\ncat "$3" >>"$2"; echo '${mark}' >>"$2"\n`, "100755");

const FOLDERS = ["app", "app/deep", "lib", "docs"];
const RULED = ["rules/list.union", "rules/sealed.lock", "rules/table.driven", "rules/plain.txt"];
const RULES = ["merge=union", "binary", "merge=loud", "merge=text", "-merge"];

function firstFiles() {
  const texts = [...FOLDERS.flatMap((folder) => [1, 2, 3, 4].map((n) => `${folder}/f${n}.txt`)), ...RULED];
  return new Map([
    ...texts.map((path) => [path, file(textOf(path))]),
    ["rules/plain.txt", file(textOf("plain").replaceAll("\n", "\r\n"))],
    [".gitattributes", file("*.union merge=union\n*.lock binary\n*.driven merge=loud\n")],
    [".gitmodules", file('[submodule "one"]\npath = mod/one\nurl = ./nowhere\n')],
    ["tools/driver.sh", driverScript("first")],
    ["mod/one", gitlink(0)],
    ["link", file("app/f1.txt", "120000")],
    ["image.bin", file(`\0${textOf("image")}`)],
    ["app/echoes.txt", file([..."abacbbcaabcacbabccabacbc"].join("\n"))],
  ]);
}

/** One commit's changes to `files`. Its `label` is a number that no other change has. */
class Editor {
  constructor(random, files, label) {
    Object.assign(this, { random, files, label });
  }

  under(folder) {
    return [...this.files.keys()].filter((path) => path.startsWith(`${folder}/`));
  }

  anyText(folder = this.random.pick(FOLDERS)) {
    return this.random.pick(this.under(folder).filter((path) => this.files.get(path).mode.startsWith("100")));
  }

  /** Whatever is in the way goes. */
  put(path, entry) {
    if (!path || !entry) return;
    for (const other of [...this.files.keys()]) {
      if (other.startsWith(`${path}/`) || path.startsWith(`${other}/`)) this.files.delete(other);
    }
    this.files.set(path, entry);
  }

  add(path) {
    this.put(path, file(textOf(`new ${this.label}`)));
  }

  move(from, to) {
    const entry = this.files.get(from);
    this.files.delete(from);
    this.put(to, entry);
  }

  moveAll(paths, from, to) {
    for (const path of paths) this.move(path, to + path.slice(from.length));
  }

  edit(path, line = this.random.below(6) * 5) {
    const entry = this.files.get(path);
    if (!entry) return;
    const lines = entry.content.split("\n");
    lines[line] = `${lines[line] ?? ""}, edit ${this.label}`;
    this.put(path, file(lines.join("\n"), entry.mode));
  }
}

const CHANGES = {
  edit: (e) => e.edit(e.anyText()),
  editApp: (e) => e.edit(e.random.pick(["app/f1.txt", "app/f2.txt"])),
  /** Where lines repeat, two ways to match them may give two merges. */
  splice(e) {
    const entry = e.files.get("app/echoes.txt");
    if (!entry) return;
    const lines = entry.content.split("\n");
    const added = Array.from({ length: e.random.below(3) }, () => e.random.pick(["a", "b", "c", ""]));
    lines.splice(e.random.below(lines.length + 1), e.random.below(2), ...added);
    e.put("app/echoes.txt", file(lines.join("\n"), entry.mode));
  },
  add: (e) => e.add(`${e.random.pick(FOLDERS)}/new ${e.label} é.txt`),
  addToLib: (e) => e.add(`lib/new${e.label}.txt`),
  remove: (e) => e.files.delete(e.anyText()),
  rename: (e) => e.move(e.random.pick(["app/f1.txt", "app/f2.txt"]), `docs/renamed${e.label}.txt`),
  moveLib: (e) => e.moveAll(e.under("lib"), "lib", e.random.pick(["core", "app/lib"])),
  moveHalfOfLib: (e, lane) =>
    e.moveAll(e.under("lib").filter((path) => /[12]/.test(path) === (lane % 2 === 0)), "lib", "core"),
  mode(e) {
    const path = e.random.pick(["app/f1.txt", "app/f2.txt", "lib/f1.txt"]);
    if (e.files.has(path)) e.put(path, file(e.files.get(path).content, "100755"));
  },
  symlink: (e) =>
    e.put(e.random.pick(["link", "app/f2.txt", "docs", `link${e.label}`]), file(`to${e.label}`, "120000")),
  submodule: (e) =>
    e.put(e.random.pick(["mod/one", "mod/two", "app/deep", `mod/m${e.label}`]), gitlink(e.label)),
  removeSubmodule: (e) => e.random.below(2) ? e.files.delete("mod/one") : e.add("mod/one/vendored.txt"),
  binary: (e) => e.random.below(2) ? e.edit("image.bin") : e.move("image.bin", `docs/image${e.label}.bin`),
  fileToFolder: (e) => e.add(`${e.random.pick(["app/f1.txt", "link", "spot"])}/inner${e.label}.txt`),
  folderToFile: (e) => e.add(e.random.pick(["app/deep", "lib", "spot"])),
  renameByCase: (e) =>
    e.random.below(2) ? e.move("app/f1.txt", "app/F1.txt") : e.moveAll(e.under("docs"), "docs", "Docs"),
  addByCase: (e) => e.add(e.random.pick(["NOTES", "notes", "Notes", "LIB/f1.txt", "app/F2.TXT"])),
  editRuled: (e) => e.edit(e.random.pick(RULED), e.random.below(2) * 10),
  editDriven: (e) => e.edit("rules/table.driven"),
  editPlain: (e) => e.edit("rules/plain.txt", e.random.below(2) * 10),
  moveRuled: (e) => e.move(e.random.pick(RULED), `rules/moved${e.label}.${e.random.pick(["union", "txt"])}`),
  rules: (e) =>
    e.put(
      e.random.pick([".gitattributes", "rules/.gitattributes"]),
      file(`plain.txt ${e.random.pick(RULES)}\n`),
    ),
  lineEndings(e) {
    const entry = e.files.get("rules/plain.txt");
    if (entry) e.put("rules/plain.txt", file(entry.content.replace(/\r?\n/g, "\n")));
    e.put("rules/.gitattributes", file("plain.txt text=auto\n"));
  },
  driver: (e) => e.put("tools/driver.sh", driverScript(e.label)),
};

const DIRECTORY_RENAMES = ["conflict", "true", "true", "false"].map((to) => ["merge.directoryRenames", to]);

/** Each theme draws most changes from its own few, so that its lanes meet, and one setting. */
export const THEMES = {
  renames: {
    changes: ["rename", "editApp", "editApp", "remove"],
    settings: [[], [], ["merge.renames", "false"]],
  },
  "directory moves": { changes: ["moveLib", "addToLib", "edit"], settings: DIRECTORY_RENAMES },
  "a directory move split across lanes": {
    changes: ["moveHalfOfLib", "moveHalfOfLib", "addToLib"],
    settings: DIRECTORY_RENAMES,
  },
  "modes and symlinks": { changes: ["mode", "symlink", "editApp", "rename"] },
  "submodules and binary files": { changes: ["submodule", "removeSubmodule", "binary", "add"] },
  "files that swap with folders": { changes: ["fileToFolder", "folderToFile", "add"] },
  "letter case": { changes: ["renameByCase", "addByCase", "editApp", "add"] },
  "letter case under core.ignorecase": {
    changes: ["renameByCase", "addByCase", "editApp", "add"],
    settings: [["core.ignorecase", "true"]],
  },
  "union and binary attributes": { changes: ["editRuled", "editRuled", "editRuled", "moveRuled"] },
  "a driver script": { changes: ["editDriven", "editDriven", "driver"] },
  "lanes that change the attributes": { changes: ["editPlain", "editPlain", "rules"] },
  "line endings": {
    changes: ["editPlain", "editPlain", "lineEndings"],
    settings: [[], ["merge.renormalize", "true"], ["merge.renormalize", "true"]],
  },
  "lines that repeat": { changes: ["splice", "splice", "splice", "editApp", "mode"] },
  "every kind of change at once": { changes: Object.keys(CHANGES), settings: DIRECTORY_RENAMES },
};

const data = (text) => `data ${new TextEncoder().encode(text).length}\n${text}\n`;

function importCommand(branch, mark, parent, files) {
  const entries = [...files].map(([path, { mode, content }]) =>
    mode === "160000" ? `M ${mode} ${content} ${path}\n` : `M ${mode} inline ${path}\n${data(content)}`
  );
  return `commit refs/heads/${branch}\nmark :${mark}\ncommitter Test <test@example.com> ${
    1_700_000_000 + mark
  } +0000\n` +
    `${data(`change ${mark}`)}${parent ? `from :${parent}\n` : ""}deleteall\n${entries.join("")}\n`;
}

/** Returns the repository, with main checked out, and its lanes in landing order: `{ name, below }`. */
export function randomLanes(sandbox, folder, { changes, settings = [[]] }, seed) {
  const random = randomFrom(seed);
  const stream = [];
  const madeOnMain = new Set();
  const commit = (branch, parent, lane) => {
    const mark = stream.length + 1;
    const files = new Map(parent?.files ?? firstFiles());
    const change = random.pick(random.below(5) ? changes : ["edit", "add"]);
    const editor = new Editor(random, files, mark);
    if (parent) CHANGES[change](editor, lane);
    if (
      parent && [...files].every(([path, entry]) => parent.files.get(path) === entry) &&
      files.size === parent.files.size
    ) {
      CHANGES.add(editor);
    }
    if (parent && branch === "main") madeOnMain.add(change);
    // A lane that only repeats a change of main has landed by content, where git would merge it again.
    else if (madeOnMain.has(change)) editor.add(`own${mark}.txt`);
    stream.push(importCommand(branch, mark, parent?.mark, files));
    return { mark, files };
  };

  const main = [commit("main")];
  for (let more = random.below(3); more > 0; more--) main.push(commit("main", main.at(-1), more));
  const lanes = [];
  for (let at = 0; at < 6; at++) {
    const below = random.below(4) === 0 ? random.pick(lanes) : undefined;
    const lane = {
      name: `lane-${at}`,
      below,
      tip: below?.tip ?? main[random.below(2) * random.below(main.length)],
    };
    for (let more = 1 + random.below(2); more > 0; more--) lane.tip = commit(lane.name, lane.tip, at);
    lanes.push(lane);
  }

  sandbox.write({ "tmp/stream": stream.join("") });
  sandbox.git("init", "--quiet", "--template=", folder);
  const repo = sandbox.at(folder);
  repo.sh(`git -c core.ignorecase=false fast-import --quiet <'${sandbox.file("tmp/stream")}'
    git config merge.loud.driver 'sh tools/driver.sh %O %A %B %P'; git reset --quiet --hard`);
  const setting = random.pick(settings);
  if (setting.length > 0) repo.git("config", ...setting);
  for (const { name } of lanes.filter(() => main.length > 1 && random.below(4) === 0)) {
    const older = `main~${random.below(main.length - 1)}`;
    const worktree = sandbox.file("tmp/merging");
    repo.git("worktree", "add", "--quiet", worktree, name);
    // A merge that conflicts is simply not made.
    repo.tryGit("-C", worktree, "merge", "--no-edit", older);
    repo.git("worktree", "remove", "--force", worktree);
  }
  return { repo, lanes };
}
