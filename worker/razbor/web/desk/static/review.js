// The review page: what is on screen, and what each key does.

import { Fields } from "./fields.js";
import { Hand } from "./hand.js";
import { Options, wordsOf } from "./options.js";
import { Registry } from "./registry.js";
import { ask, parsed } from "./server.js";

// Nobody reads a request this fast, so a key pressed sooner was meant for the one before.
const SETTLE_MS = 300;
const DEPTH_MS = 3_000;
const ALARMS = ["taken", "late", "unsaved", "offline"];

const element = (id) => document.getElementById(id);
const [desk, search, notice] = ["desk", "search", "notice"].map(element);
const hasKeyboard = matchMedia("(pointer: fine)").matches;

// One of the two is on screen: a list to choose from, or values to correct.
let options = null;
let fields = null;
let shownAt = 0;

const hand = new Hand(desk.dataset.task, desk.dataset.lease, {
  show(card) {
    element("work").hidden = element("skip").disabled = !card;
    element("empty").hidden = Boolean(card);
    element("request").replaceChildren(card?.request ?? "");
    element("options").replaceChildren(card?.options ?? "");
    const panel = (desk.dataset.panel = card?.options.dataset.panel ?? "");
    fields = panel === "fields" ? new Fields(card.options, card.request, confirmFields) : null;
    options = panel === "options" ? new Options(card.options, search) : null;
    if (panel === "registry") options = new Registry(card.options, search, card, showWhetherFound);
    if (!card) return;
    search.placeholder = search.dataset[panel] ?? "";
    clearSearch();
    if (hasKeyboard) (fields ?? search).focus({ preventScroll: true });
    shownAt = performance.now();
    desk.classList.remove("ready");
    setTimeout(() => desk.classList.toggle("ready", isReady()), SETTLE_MS + 5);
  },
  tell(message, detail = "") {
    notice.textContent = message ? notice.dataset[message] + detail : "";
    notice.classList.toggle("alarm", ALARMS.includes(message));
  },
  count(answers) {
    element("count").textContent = answers;
    element("undo").disabled = !answers;
  },
});

const isReady = () => hand.current !== null && performance.now() - shownAt >= SETTLE_MS;

function act(step) {
  if (!isReady()) return;
  desk.classList.remove("ready");
  step();
}
const answer = (item) => item && act(() => hand.answer(item.dataset.key, wordsOf(item)));
const confirmFields = () => act(() => hand.answer(fields.corrections, Object.keys(fields.corrections).join(", ") || "✓"));
const skip = () => act(() => hand.skip());

function filter() {
  options?.filter(search.value);
  showWhetherFound();
}

function showWhetherFound() {
  element("no-match").hidden = !options || options.shown.length > 0;
}

function clearSearch() {
  search.value = "";
  desk.classList.remove("typing-digits");
  element("options").scrollTop = 0;
  filter();
}

function scrollText(pages) {
  const text = desk.querySelector(".reading");
  text.scrollBy({ top: pages * text.clientHeight * 0.85 });
}

// By the key's place, not its letter, so that every layout works. Undefined leaves the key to the search.
function commandFor({ code, key, ctrlKey, metaKey, altKey, shiftKey }) {
  const idle = search.value === "";
  if ((ctrlKey || metaKey) && code === "KeyZ") return fields?.touched ? undefined : () => hand.undo();
  if (ctrlKey || metaKey || altKey || shiftKey) return undefined;
  if (fields) return code.endsWith("Enter") ? confirmFields : undefined;
  if (idle && code === "ArrowLeft") return () => hand.undo();
  if (!options) return undefined;
  // With Num Lock off, the keypad holds arrows.
  const digit = code.match(/^Digit(\d)$/)?.[1] ?? (code.startsWith("Numpad") ? key.match(/^\d$/)?.[0] : undefined);
  // In a registry, digits are an id or a date of birth, and no answer.
  if (digit && !desk.matches(".typing-digits, [data-panel=registry]")) {
    return () => answer(digit === "0" ? options.none : options.numbered[digit - 1]);
  }
  const always = {
    Enter: () => answer(options.chosen),
    NumpadEnter: () => answer(options.chosen),
    Escape: clearSearch,
  };
  const whenIdle = { ArrowRight: skip, Slash: () => desk.classList.add("typing-digits") };
  return always[code] ?? (idle ? whenIdle[code] : undefined);
}

const MOVES = {
  ArrowDown: () => options.move(1),
  ArrowUp: () => options.move(-1),
  PageDown: () => scrollText(1),
  PageUp: () => scrollText(-1),
};

document.addEventListener("keydown", (event) => {
  const onControl = event.target.matches("select") || (event.target.matches("a, button") && /Enter|Space/.test(event.code));
  if (onControl || event.isComposing) return;
  const move = (options || (fields && event.key.startsWith("Page"))) && MOVES[event.key];
  const command = move || commandFor(event);
  if (command) {
    event.preventDefault();
    // A key that is held down moves on, and answers once.
    if (move || !event.repeat) command();
  } else if (!fields && event.key.length === 1 && !event.ctrlKey && !event.metaKey) {
    search.focus();
  }
});

search.addEventListener("input", filter);
search.addEventListener("pointerdown", () => desk.classList.add("typing-digits"));
element("options").addEventListener("click", (event) => event.detail < 2 && answer(event.target.closest("[role=option]")));
element("skip").addEventListener("click", skip);
element("undo").addEventListener("click", () => hand.undo());
element("task").addEventListener("change", async ({ target }) => {
  await hand.close();
  location.search = new URLSearchParams({ task: target.value });
});
// Once signed out, the page could no longer give its reviews back.
element("sign-out").addEventListener("submit", async (event) => {
  event.preventDefault();
  await hand.close();
  event.target.submit();
});

async function showDepth() {
  if (!document.hidden) {
    const response = await ask(`/review/depth?${new URLSearchParams({ task: desk.dataset.task })}`);
    if (response.ok) element("depth").replaceChildren(parsed(response.text));
  }
  setTimeout(showDepth, DEPTH_MS);
}
showDepth();
