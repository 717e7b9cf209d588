// Finding options by what a person types, whichever keyboard layout is on.

const LATIN = "qwertyuiop[]asdfghjkl;'zxcvbnm,.`{}:\"<>~";
const RUSSIAN = "йцукенгшщзхъфывапролджэячсмитьбюёхъжэбюё";
// A Russian word is also found with another ending: «крыша» in «ремонт крыши».
const ENDING = /(?<=[а-я]{3})[аеиоуыэюяйь]{1,2}$/;
const [WHOLE_KEY, WHOLE_NAME, START_OF_KEY] = [30, 20, 10];

export const plain = (text) => text.toLowerCase().replaceAll("ё", "е");

// What the same keys would have typed under the other layout.
export function retyped(text) {
  const other = (letter) => RUSSIAN[LATIN.indexOf(letter)] ?? LATIN[RUSSIAN.indexOf(letter)] ?? letter;
  return [...text.toLowerCase()].map(other).join("");
}

const wordsIn = (text) => plain(text).match(/[\p{L}\p{N}]+/gu) ?? [];
// A space on each side lets `includes` find the start of a word, or a whole one.
const spaced = (text) => ` ${wordsIn(text).join(" ")} `;
const textsOf = (node) => (node.texts ??= { name: spaced(node.words), key: spaced(node.key) });

// How well a word stands in a text: whole, as a word's start, with another ending, inside a word, or not at all.
function fitOf(word) {
  const stem = word.replace(ENDING, "");
  const forms = [[` ${word} `, 4], [` ${word}`, 3.5], [` ${stem}`, 3], [word, 1]];
  return (text) => (text.includes(stem) && forms.find(([form]) => text.includes(form))?.[1]) || 0;
}

// Every word must stand in the node's path or key. One in its own name counts double.
function scores(nodes, query) {
  const [whole, words] = [spaced(query), wordsIn(query).map(fitOf)];
  const code = /\d/.test(whole) && whole.trimEnd();
  const found = new Map();
  const ofAncestors = new Map();
  const fitsOf = (node) => words.map((fit) => fit(textsOf(node).name));
  const fitsAbove = ({ parent }) => {
    if (!parent.parent) return words.map(() => 0);
    if (!ofAncestors.has(parent)) {
      const above = fitsAbove(parent);
      ofAncestors.set(parent, fitsOf(parent).map((own, place) => Math.max(own, above[place])));
    }
    return ofAncestors.get(parent);
  };
  for (const node of words.length ? nodes : []) {
    const [{ name, key }, above] = [textsOf(node), fitsAbove(node)];
    const fits = fitsOf(node).map((own, place) => Math.max(2 * own, above[place], words[place](key)));
    if (fits.includes(0)) continue;
    const isCode = code && key.startsWith(code);
    const bonus = key === whole ? WHOLE_KEY : name === whole ? WHOLE_NAME : isCode ? START_OF_KEY : 0;
    found.set(node, bonus + fits.reduce((sum, own) => sum + own) / fits.length);
  }
  return found;
}

// The best match first. `tie` orders those that fit equally well.
export function matching(nodes, query, tie) {
  const [typed, other] = [query, retyped(query)].map((own) => scores(nodes, own));
  const best = (found) => Math.max(0, ...found.values());
  const found = best(other) > best(typed) ? other : typed;
  return [...found.keys()].sort((a, b) => found.get(b) - found.get(a) || tie(a, b));
}
