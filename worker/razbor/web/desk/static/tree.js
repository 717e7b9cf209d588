// A tree, or a very long list. Only one branch or the best matches of a search are on screen.

import { highlight, itemOf, suggestedIn } from "./options.js";
import { holds, outlineOf, shortTitleOf, titleOf } from "./outline.js";
import { matching } from "./search.js";

const DIGITS = 9;
const PAGE_ROWS = 50;
// Together they leave some digits for the branches.
const [LIKELY_INSIDE, LIKELY_ELSEWHERE] = [5, 2];
// Rows with long paths are tall, and would push the branches out of sight.
const LIKELY_FAR_BELOW = 3;
// A leaf is likely if it has this share of the likeliest one's probability.
const LEAST_OF_BEST = 0.02;

const part = (selector) => document.getElementById("tree-parts").content.querySelector(selector).cloneNode(true);
const made = (tag, textContent, more) => Object.assign(document.createElement(tag), { textContent, ...more });

export class Tree {
  chosen = null;
  shown = [];
  // The row that answers with the open branch. There is none at the top or in a search.
  whole = null;
  untouched = true;
  #at;
  #query = "";
  #most = PAGE_ROWS;
  // By node, the server's item with its probability, likeliest leaves first.
  #ranked = new Map();
  // The key to highlight when the open branch is drawn.
  #wanted;

  // `list` has the ranked options only. `moved` is called when another branch opens, and must clear the search.
  constructor(list, search, given, moved) {
    const outline = outlineOf(list);
    Object.assign(this, { list, search, moved, outline, nested: outline.nested, depth: Number(list.dataset.depth) });
    for (const item of list.querySelectorAll("li:has(progress)")) this.#ranked.set(this.#nodeOf(item), item);
    this.#wanted = this.suggested = given ?? suggestedIn(list);
    const start = outline.nodes.get(given ?? list.dataset.branch) ?? outline.root;
    this.#at = this.start = start.children.length ? start : start.parent;
    this.none = outline.nodes.has("none") ? this.#row(outline.nodes.get("none")) : itemOf(list, "none").cloneNode(true);
    this.element = made("div", "", { className: "tree" });
  }

  get numbered() { return this.shown.filter((item) => item.matches(".node")).slice(0, DIGITS); }

  // Whether the item gives an answer now. Any other is for `follow`.
  answers(item, confirming) {
    if (item === this.whole) return item.matches(".enough, .warned");
    const node = this.#nodeOf(item);
    return !item.matches(".more") && (!node?.children.length || (confirming && this.#isEnough(node)));
  }

  follow(item) {
    if (item === this.whole) return this.#warn();
    if (!item.matches(".more")) return this.#open(this.#nodeOf(item));
    const [place, { scrollTop }] = [this.shown.indexOf(item), item.parentElement];
    this.#most += PAGE_ROWS;
    this.#draw();
    this.element.lastChild.scrollTop = scrollTop;
    this.#choose(this.shown[place]);
  }

  down() {
    if (this.chosen?.matches(".node, .more") && !this.answers(this.chosen, false)) this.follow(this.chosen);
  }

  up() {
    if (this.#at.parent) this.#open(this.#at.parent, this.#at.key);
  }

  filter(query) {
    this.#query = query.trim();
    this.#most = PAGE_ROWS;
    this.#draw();
    // A blind card suggests nothing, so Enter does nothing until the person has searched or chosen.
    this.#choose(this.#query ? this.shown[0] : this.shown.find((item) => this.#wanted && item.dataset.key === this.#wanted));
  }

  move(step) {
    const next = this.shown[Math.max(this.shown.indexOf(this.chosen) + step, 0)];
    this.untouched = false;
    if (next) this.#choose(next);
  }

  #nodeOf(item) { return this.outline.nodes.get(item.dataset.key); }
  #isEnough(node) { return node.path.length >= this.depth; }
  #share(node) { return this.#ranked.get(node)?.querySelector("progress").value ?? 0; }

  #open(node, wanted = this.suggested) {
    this.#at = node;
    this.#wanted = wanted;
    this.untouched = false;
    this.moved();
  }

  #choose(item) {
    this.chosen = item ?? null;
    highlight([...this.shown, this.none], this.chosen, this.search);
  }

  #warn() {
    const words = this.whole.querySelector(".words");
    words.textContent = words.dataset.warned;
    this.whole.classList.add("warned");
    this.untouched = false;
    this.#choose(this.whole);
  }

  // Captions, each with its nodes.
  #sections() {
    const at = this.#at;
    const likelier = (a, b) => this.#share(b) - this.#share(a);
    if (this.#query) {
      const tie = (a, b) => holds(at, b) - holds(at, a) || likelier(a, b) || a.path.length - b.path.length;
      return [[null, matching(this.outline.all, this.#query, tie)]];
    }
    const leaves = [...this.#ranked.keys()].filter((node) => !node.children.length);
    const likely = leaves.filter((node) => this.#share(node) > LEAST_OF_BEST * this.#share(leaves[0]));
    const under = likely.filter((node) => holds(at, node));
    const isFar = under.some((node) => node.path.length > at.path.length + 2);
    const inside = under.slice(0, !this.nested ? DIGITS : isFar ? LIKELY_FAR_BELOW : LIKELY_INSIDE);
    const elsewhere = at === this.start ? likely.filter((node) => !holds(at, node)).slice(0, LIKELY_ELSEWHERE) : [];
    const rest = at.children.filter((node) => !inside.includes(node)).sort(likelier);
    if (at.parent && inside.length + rest.length + elsewhere.length <= DIGITS) {
      return [[null, [...inside, ...rest]], ["elsewhere", elsewhere]];
    }
    // An answer that was given must be in sight, however long its list is.
    const place = rest.findIndex((node) => node.key === this.suggested);
    const given = place < PAGE_ROWS - DIGITS ? [] : rest.splice(place, 1);
    const above = [["given", given], ["likely", inside], ["elsewhere", elsewhere]];
    const caption = at.parent ? "rest" : this.nested ? "top" : "flat";
    return [...above, [above.some(([, nodes]) => nodes.length) ? caption : null, rest]];
  }

  #draw() {
    const rows = made("ul", "", { className: "options many", role: "listbox" });
    let [room, left] = [this.#most, 0];
    for (const [name, nodes] of this.#sections()) {
      const listed = nodes.slice(0, room);
      if (name && listed.length) rows.append(this.#caption(name));
      rows.append(...listed.map((node) => this.#row(node)));
      room -= listed.length;
      left += nodes.length - listed.length;
    }
    if (left) rows.append(this.#more(left));
    this.whole = this.#at.parent && !this.#query ? rows.appendChild(this.#whole()) : null;
    const hasNone = this.none.matches(".none");
    this.shown = [...rows.querySelectorAll("[role=option]"), ...(hasNone && !this.#query ? [this.none] : [])];
    if (hasNone) rows.append(this.none);
    this.shown.forEach((item, place) => (item.id = `option-${place + 1}`));
    this.numbered.forEach((item, place) => item.querySelector("kbd").append(place + 1));
    this.element.replaceChildren(this.nested && !this.#query ? this.#crumbs() : "", rows);
  }

  #row(node) {
    const row = part(".node");
    Object.assign(row.dataset, { key: node.key, title: shortTitleOf(node) });
    row.title = titleOf(node);
    row.querySelector(".words").textContent = node.words;
    // The path above the list is not repeated.
    const known = !this.#query && holds(this.#at, node) ? this.#at.path.length : 0;
    row.querySelector(".path").append(...node.path.slice(known, -1).map((step) => made("bdi", step.words)));
    if (/\d/.test(this.#query) && node.key !== node.words) row.querySelector("div").append(made("code", node.key));
    for (const figure of this.#ranked.get(node)?.querySelectorAll("progress, .figure") ?? []) row.append(figure.cloneNode(true));
    if (node.children.length) row.append(made("span", node.leaves, { className: "count" }));
    return row;
  }

  #caption(name) {
    const caption = part(".caption");
    caption.textContent = caption.dataset[name];
    return caption;
  }

  #more(left) {
    const row = part(".more");
    row.querySelector(".count").textContent = left.toLocaleString(document.documentElement.lang);
    return row;
  }

  #whole() {
    const [row, enough] = [part(".whole-branch"), this.#isEnough(this.#at)];
    const words = row.querySelector(".words");
    words.textContent = words.dataset[enough ? "enough" : "shallow"];
    row.classList.toggle("enough", enough);
    Object.assign(row.dataset, { key: this.#at.key, title: shortTitleOf(this.#at) });
    return row;
  }

  #crumbs() {
    const crumbs = part(".crumbs");
    const [up, top] = crumbs.querySelectorAll("button");
    const step = (node) => made("button", node.words, { className: "plain", title: node.words, tabIndex: -1, onclick: () => this.#open(node) });
    top.after(...this.#at.path.map(step));
    top.onclick = () => this.#open(this.outline.root);
    up.disabled = !this.#at.parent;
    up.onclick = () => this.up();
    return crumbs;
  }
}
