// The list of options: searching it, numbering it, and the one that Enter would confirm.

const LATIN = "qwertyuiop[]asdfghjkl;'zxcvbnm,.`";
const RUSSIAN = "йцукенгшщзхъфывапролджэячсмитьбюё";

const plain = (text) => text.toLowerCase().replaceAll("ё", "е");

// What the same keys would have typed under the other layout.
function retyped(text) {
  const other = (letter) => RUSSIAN[LATIN.indexOf(letter)] ?? LATIN[RUSSIAN.indexOf(letter)] ?? letter;
  return [...text.toLowerCase()].map(other).join("");
}

export const wordsOf = (item) => item.querySelector(".words").textContent;

export class Options {
  chosen = null;
  shown = [];

  constructor(list, search, suggested = list.querySelector("[data-suggested]")) {
    Object.assign(this, { list, search, suggested });
    this.none = list.querySelector("[data-key=none]");
    this.items = [...list.children];
    this.filter("");
  }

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
    for (const item of this.items) item.setAttribute("aria-selected", item === chosen);
    this.search.setAttribute("aria-activedescendant", chosen?.id ?? "");
    chosen?.scrollIntoView({ block: "nearest" });
  }
}
