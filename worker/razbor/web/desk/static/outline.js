// All the options of a large question, as a tree. They come with a version's first card, and the page keeps them.

const PATH_MARK = " › ";
const ANCESTORS_CHARACTERS = 40;

const byVersion = new Map();

class Outline {
  root = { key: "", path: [], children: [], leaves: 0 };

  // In the task's own order, in which a child may come before its parent.
  constructor(rows) {
    this.all = rows.map(([key, words]) => ({ key, words, children: [], leaves: 0 }));
    this.nodes = new Map(this.all.map((node) => [node.key, node]));
    rows.forEach(([, , parent], place) => {
      const node = this.all[place];
      node.parent = this.nodes.get(parent) ?? this.root;
      node.parent.children.push(node);
    });
    this.#descend(this.root);
    this.nested = this.root.children.length < this.all.length;
  }

  #descend(node) {
    for (const child of node.children) {
      child.path = [...node.path, child];
      this.#descend(child);
      node.leaves += child.leaves || 1;
    }
  }
}

export function keepOutlines(element) {
  const outlines = Object.entries(JSON.parse(element.textContent)).map(([slot, rows]) => [slot, new Outline(rows)]);
  byVersion.set(element.dataset.version, new Map(outlines));
}

export const knownVersions = () => [...byVersion.keys()].map(Number);
// Undefined for a list that holds all of its options itself.
export const outlineOf = (list) => byVersion.get(list.dataset.version)?.get(list.dataset.slot);

// Whether `node` is the `branch` or lies under it.
export const holds = (branch, node) => Boolean(branch && node) && (!branch.parent || node.path.includes(branch));
export const titleOf = (node) => node.path.map((step) => step.words).join(PATH_MARK);

// For one line, where long ancestors would push the node's own name out of sight.
export function shortTitleOf(node) {
  const ancestors = node.parent.path.map((step) => [...step.words]);
  const most = Math.floor(ANCESTORS_CHARACTERS / ancestors.length);
  const cut = (letters) => (letters.length > most ? `${letters.slice(0, most - 1).join("").trimEnd()}…` : letters.join(""));
  return [...ancestors.map(cut), node.words].join(PATH_MARK);
}
