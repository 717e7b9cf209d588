// The values that a language model read from a document, for a person to correct.

const escaped = (word) => word.replace(/[.*+?^${}()|[\]\\]/g, "\\$&");

export class Fields {
  constructor(panel, request, confirm) {
    this.inputs = [...panel.querySelectorAll("textarea")];
    this.source = request.querySelector(".text");
    this.text = this.source.textContent;
    panel.querySelector("button").onclick = confirm;
    for (const input of this.inputs) input.onfocus = input.oninput = () => this.#point(input);
  }

  focus() {
    this.inputs[0].focus({ preventScroll: true });
  }

  // Only what was changed: the rest stays exactly as the model gave it.
  get corrections() {
    const changed = this.inputs.filter((input) => input.value !== input.defaultValue);
    return Object.fromEntries(changed.map((input) => [input.name, input.value.trim() || null]));
  }

  get touched() {
    return this.inputs.some((input) => "touched" in input.dataset);
  }

  // Marks the field's value in the source, whatever its case and spacing there.
  #point(input) {
    const changed = input.value !== input.defaultValue;
    input.closest("label").classList.toggle("changed", changed);
    if (changed) input.dataset.touched = "";
    const letters = [...input.value.replace(/\s/g, "").slice(0, 500)];
    const found = letters.length && new RegExp(letters.map(escaped).join("\\s*"), "i").exec(this.text);
    if (!found) return this.source.replaceChildren(this.text);
    const mark = Object.assign(document.createElement("mark"), { textContent: found[0] });
    this.source.replaceChildren(this.text.slice(0, found.index), mark, this.text.slice(found.index + found[0].length));
    mark.scrollIntoView({ block: "nearest" });
  }
}
