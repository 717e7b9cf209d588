// The list of options: searching it, numbering it, and the one that Enter would confirm.

import { plain, retyped } from "./search.js";

export const wordsOf = (item) => item.querySelector(".words").textContent;
export const itemOf = (list, key) => [...list.children].find((item) => item.dataset.key === key);
export const suggestedIn = (list) => list.querySelector("[data-suggested]")?.dataset.key;

export function highlight(items, chosen, search) {
  for (const item of items) item.setAttribute("aria-selected", item === chosen);
  search.setAttribute("aria-activedescendant", chosen?.id ?? "");
  chosen?.scrollIntoView({ block: "nearest" });
}

export class Options {
  chosen = null;
  shown = [];

  // `given` is the key of the answer that the question has or had. It outranks the model's suggestion.
  constructor(list, search, given) {
    Object.assign(this, { list, search, element: list });
    this.suggested = itemOf(list, given ?? suggestedIn(list)) ?? null;
    this.none = list.querySelector("[data-key=none]");
    this.items = [...list.children];
    this.filter("");
  }

  get untouched() { return this.chosen === this.suggested; }

  get numbered() {
    return this.shown.filter((item) => !item.matches(".none")).slice(0, 9);
  }

  filter(query) {
    const searching = query.trim() !== "";
    this.shown = this.#matching(query);
    if (!this.shown.length) this.shown = this.#matching(retyped(query));
    const numbered = this.numbered;
    for (const item of this.items.filter((own) => !own.matches(".none"))) {
      item.hidden = !this.shown.includes(item);
      item.querySelector("kbd")?.replaceChildren(numbered.indexOf(item) + 1 || "");
    }
    // An audit suggests nothing, so Enter does nothing until the person has searched or chosen.
    this.choose((searching ? this.shown[0] : this.suggested) ?? null);
  }

  move(step) {
    const next = this.shown[Math.max(this.shown.indexOf(this.chosen) + step, 0)];
    if (next) this.choose(next);
  }

  #matching(query) {
    const parts = plain(query).split(/\s+/);
    return this.items.filter((item) => {
      const text = plain(`${wordsOf(item)} ${item.dataset.key}`);
      return parts.every((part) => text.includes(part));
    });
  }

  choose(chosen) {
    this.chosen = chosen;
    highlight(this.items, chosen, this.search);
  }
}
