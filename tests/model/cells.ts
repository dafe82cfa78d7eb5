// The files that the model edits. A tree is read as a map from cells to values, so that the oracle needs no diff.
//
// A file names itself in its first line, and keeps that id when it is renamed. The file `f` has these cells:
//   "f path"           where it lies; no value once it is deleted
//   "f mode"           "+x" or "-x"
//   "f 1a" … "f 3b"    a line that holds a token; no value if the line is absent
// Lines `a` and `b` of one part touch, so git cannot merge a change of one with a change of the other.
// Fixed lines keep the parts apart, and keep a renamed file similar enough for git to follow.

export const LINES = ["1a", "1b", "2a", "2b", "3a", "3b"];

export const fileOf = (cell) => cell.split(" ")[0];
export const slotOf = (cell) => cell.split(" ")[1];
export const pathCell = (cell) => `${fileOf(cell)} path`;
export const isPath = (cell) => slotOf(cell) === "path";
export const isLine = (cell) => LINES.includes(slotOf(cell));
export const hasFile = (tree, cell) => tree.has(pathCell(cell));
export const filesOf = (tree) => [...tree.keys()].filter(isPath).map(fileOf);
export const isBinary = (cell) => cell.startsWith("bin");

/** The shell function that writes a new file: `new_file ID TOKEN`. */
export const NEW_FILE = `new_file() {
  case $1 in bin*) printf 'file %s \\0\\n' $1 ;; *) echo "file $1" ;; esac >$1
  for part in 1 2 3; do
    echo "$1 $1 $1 $1 part $part begins in $1"
    echo "$1 \${part}a $2"
    [ $part != 1 ] || echo "$1 1b $2"
    echo "$1 $1 $1 $1 part $part ends in $1"
  done >>$1
}`;

/** Each token in a text, as its whole line: "f 1a t7". */
export function tokensIn(text) {
  return text.match(/^\w+ [123][ab] \w+$/gm) ?? [];
}

/** Reads `{ path, text, executable }` records as cells. A cell that occurs twice gets both values. */
export function treeOf(files) {
  const tree = new Map();
  const put = (cell, value) => tree.set(cell, tree.has(cell) ? `${tree.get(cell)} and ${value}` : value);
  for (const { path, text, executable } of files) {
    const file = /^file (\w+)/.exec(text)?.[1] ?? path;
    put(`${file} path`, path);
    put(`${file} mode`, executable ? "+x" : "-x");
    for (const line of tokensIn(text)) put(`${file} ${slotOf(line)}`, line.split(" ")[2]);
  }
  return tree;
}

/** The files that a tree holds under two names. */
export const doubledFiles = (tree) =>
  filesOf(tree).filter((file) => tree.get(`${file} path`).includes(" and "));

/** The `{ cell, from, to }` that lead from one tree to another. A deleted file is one change, of its path. */
export function changesBetween(before, after) {
  return [...new Set([...before.keys(), ...after.keys()])]
    .filter((cell) => before.get(cell) !== after.get(cell) && (isPath(cell) || hasFile(after, cell)))
    .map((cell) => ({ cell, from: before.get(cell), to: after.get(cell) }));
}

/** Whether git may report a conflict when two sides change these cells. `trees` show if the file is deleted. */
export function areNear(one, other, trees) {
  if (fileOf(one) !== fileOf(other)) return false;
  if (one === other || trees.some((tree) => !hasFile(tree, one))) return true;
  return isLine(one) && isLine(other) && (isBinary(one) || slotOf(one)[0] === slotOf(other)[0]);
}

/** The shell command that gives a cell a value in a checkout that holds `tree`, or null if there is none. */
export function editCommand(tree, { cell, value, token }) {
  const [file, slot] = cell.split(" ");
  const path = tree.get(pathCell(cell));
  if (tree.get(cell) === value) return null;
  if (path === undefined) return token ? `new_file ${file} ${token}` : null;
  if (slot === "path") return value === undefined ? `rm ${path}` : `mv ${path} ${value}`;
  if (slot === "mode") return value === undefined ? null : `chmod ${value} ${path}`;
  const sed = (script) => `sed -i.old ${script} ${path} && rm ${path}.old`;
  if (value === undefined) return sed(`'/^${cell} /d'`);
  if (tree.has(cell)) return sed(`'s/^${cell} .*/${cell} ${value}/'`);
  // BSD sed takes the text of `a` and `i` only on a line of its own.
  const line = `s/.*/${cell} ${value}/`;
  return sed(
    slot[1] === "a" ? `'/part ${slot[0]} begins/{p;${line};}'` : `'/part ${slot[0]} ends/{h;${line};G;}'`,
  );
}
