// A model of a disk that loses power, driven by the system calls that strace saw.
//
// - A file's bytes are on disk as they were at its last fsync. A new file that was never flushed is empty.
//   sync_file_range counts as an fsync once any fsync follows it, as git's `core.fsyncMethod=batch` expects.
// - A change to a folder (create, link, rename, unlink, mkdir, rmdir) is on disk once that folder is flushed.
//   Until then it may or may not be, independently of every other change. A rename is all or nothing.
import fs from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { Buffer } from "node:buffer";

const CALLS = "/^(open|openat|creat|write|pwrite64|lseek|ftruncate|fsync|fdatasync|sync_file_range|chdir|" +
  "rename|renameat2?|link|linkat|unlink|unlinkat|mkdir|mkdirat|rmdir)$";

/** The arguments with which strace writes the trace that {@link DiskModel.replay} reads. */
export const straceArguments = (
  file,
) => ["-f", "-qq", "-y", "-xx", "-s", "1000000", "-e", `trace=${CALLS}`, "-o", file];

const bytesOf = (escaped) => Buffer.from(escaped.replaceAll("\\x", ""), "hex");

/** The calls that succeeded, in the order in which they returned. */
function* callsIn(trace) {
  const begun = new Map();
  for (const line of trace.split("\n")) {
    const [, pid, text = ""] = /^(\d+) +(.*)$/.exec(line) ?? [];
    if (text.endsWith("<unfinished ...>")) begun.set(pid, text.slice(0, -" <unfinished ...>".length));
    const whole = text.replace(/^<\.\.\. \w+ resumed>/, () => begun.get(pid));
    const [, name, list, result] = /^(\w+)\((.*)\) += (\d+)/.exec(whole) ?? [];
    if (name) yield { pid, name, args: list.split(", "), result: Number(result) };
  }
}

const newFile = (data = Buffer.alloc(0)) => ({ data, flushed: data, position: null });
const newFolder = () => ({ entries: new Map(), initial: new Map() });

/** Each file's bytes under `root`, by path. A folder is null. */
export function readTree(root, names) {
  return new Map(names.flatMap((name) => {
    const paths = [
      name,
      ...fs.readdirSync(join(root, name), { recursive: true }).map((path) => join(name, path)),
    ];
    return paths.map((
      path,
    ) => [path, fs.statSync(join(root, path)).isFile() ? fs.readFileSync(join(root, path)) : null]);
  }));
}

export class DiskModel {
  /** Every change to a folder so far, in order: `{ call, paths, entries, isFlushed }`. */
  changes = [];
  #top = newFolder();
  #writtenOut = new Map();

  /** Starts from the folders `names` under `root`, as they are, and takes them to be on disk. */
  constructor(root, names) {
    this.root = root;
    for (const [path, data] of [...readTree(root, names)].sort(([a], [b]) => a.length - b.length)) {
      const parent = this.#find(dirname(join(root, path)));
      const node = data ? newFile(data) : newFolder();
      for (const entries of [parent.entries, parent.initial]) entries.set(basename(path), node);
    }
  }

  #find(path) {
    if (!`${path}/`.startsWith(`${this.root}/`)) return undefined;
    const names = path.slice(this.root.length).split("/").filter(Boolean);
    return names.reduce((node, name) => node?.entries?.get(name), this.#top);
  }

  /** Gives each path a node, or none, as one change. */
  #change(call, ...pairs) {
    const entries = pairs.map(([path, node]) => [this.#find(dirname(path)), basename(path), node])
      .filter(([folder]) => folder && folder !== this.#top);
    if (entries.length === 0) return;
    for (const [folder, name, node] of entries) {
      node ? folder.entries.set(name, node) : folder.entries.delete(name);
    }
    const paths = pairs.map(([path]) => path.slice(this.root.length + 1));
    this.changes.push({ call, paths, entries, isFlushed: false });
  }

  #flush(node) {
    if (node.data) node.flushed = node.data;
    for (const [file, data] of this.#writtenOut) if (file !== node) file.flushed = data;
    this.#writtenOut.clear();
    for (const change of this.changes) {
      change.isFlushed ||= change.entries.some(([folder]) => folder === node);
    }
  }

  /** Applies a trace. It yields just before each flush, when the most is at stake, and at the end. */
  *replay(trace, startFolder) {
    const cwds = new Map();
    for (const { pid, name, args, result } of callsIn(trace)) {
      const pathIn = (arg) => bytesOf(/[<"]([\\x0-9a-f]*)[>"]/.exec(arg)?.[1] ?? "").toString();
      if (args[0].startsWith("AT_FDCWD<")) cwds.set(pid, pathIn(args[0]));
      const hasFolders = /at2?$/.test(name) && name !== "creat";
      const pathAt = (at) =>
        hasFolders
          ? resolve(pathIn(args[2 * at]), pathIn(args[2 * at + 1]))
          : resolve(cwds.get(pid) ?? startFolder, pathIn(args[at]));
      const call = name.replace(/(?<!cre)at2?$/, "");
      const opened = /^\d+</.test(args[0]) && !hasFolders ? this.#find(pathIn(args[0])) : undefined;

      if (call === "chdir") cwds.set(pid, pathAt(0));
      else if (call === "mkdir") this.#change(call, [pathAt(0), newFolder()]);
      else if (call === "unlink" || call === "rmdir") this.#change("unlink", [pathAt(0), null]);
      else if (call === "link") this.#change(call, [pathAt(1), this.#find(pathAt(0))]);
      else if (call === "rename") {
        const node = this.#find(pathAt(0));
        // Between two names of one file, a rename does nothing.
        if (node !== this.#find(pathAt(1))) this.#change(call, [pathAt(0), null], [pathAt(1), node]);
      } else if (call === "open" || call === "creat") {
        const file = this.#find(pathAt(0));
        const flags = call === "creat" ? "O_CREAT|O_TRUNC" : args[hasFolders ? 2 : 1];
        if (!file && flags.includes("O_CREAT")) this.#change("create", [pathAt(0), newFile()]);
        if (file && flags.includes("O_TRUNC")) file.data = Buffer.alloc(0);
        if (file?.data) file.position = null;
      } else if (!opened) continue;
      else if (call === "lseek") opened.position = result;
      else if (call === "ftruncate") opened.data = opened.data.subarray(0, Number(args[1]));
      else if (call === "sync_file_range") this.#writtenOut.set(opened, opened.data);
      else if (call === "write" || call === "pwrite64") {
        // Reads are not traced, so a write that follows no seek is taken to append. The caller checks the outcome.
        const at = call === "pwrite64" ? Number(args[3]) : opened.position ?? opened.data.length;
        const bytes = bytesOf(args[1].slice(1, -1)).subarray(0, result);
        opened.data = Buffer.concat([opened.data.subarray(0, at), bytes, opened.data.subarray(at + result)]);
        opened.position = null;
      } else {
        yield `before the flush of ${pathIn(args[0]).slice(this.root.length + 1)}`;
        this.#flush(opened);
      }
    }
    yield "after the command has ended";
  }

  /** The tree after a power cut in which those unflushed changes that `survives` picks had reached the disk. */
  afterPowerCut(survives) {
    const folders = new Map();
    const entriesOf = (folder) =>
      folders.get(folder) ?? folders.set(folder, new Map(folder.initial)).get(folder);
    for (const change of this.changes.filter((one) => one.isFlushed || survives(one))) {
      for (const [folder, name, node] of change.entries) {
        node ? entriesOf(folder).set(name, node) : entriesOf(folder).delete(name);
      }
    }
    return this.#tree(entriesOf, (file) => file.flushed);
  }

  /** The tree as running programs see it. */
  live() {
    return this.#tree((folder) => folder.entries, (file) => file.data);
  }

  #tree(entriesOf, dataOf) {
    const tree = new Map();
    const visit = (folder, above) => {
      for (const [name, node] of entriesOf(folder)) {
        tree.set(above + name, node.entries ? null : dataOf(node));
        if (node.entries) visit(node, `${above}${name}/`);
      }
    };
    visit(this.#top, "");
    return tree;
  }
}

/** Replaces the folders of `tree` under `root`. Every file gets a date from before this machine started. */
export function writeTree(root, tree) {
  for (const [path, data] of tree) {
    if (!path.includes("/")) fs.rmSync(join(root, path), { recursive: true, force: true });
    if (data === null) fs.mkdirSync(join(root, path));
    else {
      fs.writeFileSync(join(root, path), data);
      fs.utimesSync(join(root, path), 1e9, 1e9);
    }
  }
}
