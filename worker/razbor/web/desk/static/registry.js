// A name's candidates. Typing searches the whole registry, on the server.

import { Options } from "./options.js";
import { ask, parsed } from "./server.js";

const TYPING_MS = 120;

export class Registry {
  #turn = 0;

  // `changed` is called whenever other entries are on screen.
  constructor(panel, search, card, changed) {
    Object.assign(this, { panel, search, card, changed });
    // The card may come back after an undo, with a search still in its panel.
    card.candidates ??= panel.firstElementChild;
    this.#show(card.candidates);
  }

  get chosen() { return this.list.chosen; }
  get shown() { return this.list.numbered; }

  move(step) {
    const atTop = [null, this.list.shown[0]].includes(this.chosen);
    if (step < 0 && atTop) this.list.choose(this.list.none);
    else this.list.move(step);
  }

  async filter(query) {
    const turn = ++this.#turn;
    if (!query.trim()) return this.#show(this.card.candidates);
    // Until the answer comes, Enter must not confirm somebody from the old list.
    this.list.choose(null);
    await new Promise((resolve) => setTimeout(resolve, TYPING_MS));
    if (turn !== this.#turn) return;
    const response = await ask("/review/registry", { task: this.card.task, words: query });
    if (turn !== this.#turn || !response.ok) return;
    this.#show(parsed(response.text).firstElementChild);
    this.changed();
  }

  #show(table) {
    this.panel.replaceChildren(table);
    this.list = new Options(table.tBodies[0], this.search);
  }
}
