// The review page: what is on screen, and what each key does.

import { Fields } from "./fields.js";
import { Form } from "./form.js";
import { Hand } from "./hand.js";
import { Options, wordsOf } from "./options.js";
import { outlineOf } from "./outline.js";
import { Registry } from "./registry.js";
import { ask, parsed } from "./server.js";
import { Tree } from "./tree.js";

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
let answered = 0;

const hand = new Hand(desk.dataset.task, desk.dataset.lease, {
  show(card) {
    element("work").hidden = element("skip").disabled = !card;
    element("empty").hidden = Boolean(card);
    element("request").replaceChildren(card?.request ?? "");
    const panel = (desk.dataset.panel = card?.options.dataset.panel ?? "");
    // A form stays with its card, so that its picks outlive an answer that did not arrive.
    if (panel === "form") card.form ??= new Form(card, takeRanking);
    element("form").replaceChildren(card?.form?.summary ?? "");
    element("options").replaceChildren(card && !card.form ? card.options : "");
    fields = panel === "fields" ? new Fields(card.options, card.request, confirmFields) : null;
    options = panel === "registry" ? new Registry(card.options, search, card, showWhetherFound) : null;
    search.placeholder = search.dataset[panel] ?? "";
    desk.classList.remove("in-tree");
    if (panel === "options") showOptions(card.options);
    showUndo();
    if (!card) return;
    if (card.form) showQuestion();
    else clearSearch();
    if (hasKeyboard) (fields ?? search).focus({ preventScroll: true });
    settle();
  },
  tell(message, detail = "") {
    notice.textContent = message ? notice.dataset[message] + detail : "";
    notice.classList.toggle("alarm", ALARMS.includes(message));
  },
  count(answers) {
    element("count").textContent = answered = answers;
    showUndo();
  },
});

const isReady = () => hand.current !== null && performance.now() - shownAt >= SETTLE_MS;
// None once the card is sent or skipped, though it stays on screen until the next one comes.
const openForm = () => hand.current?.form;

function settle() {
  shownAt = performance.now();
  desk.classList.remove("ready");
  setTimeout(() => desk.classList.toggle("ready", isReady()), SETTLE_MS + 5);
}

function act(step) {
  if (!isReady()) return;
  desk.classList.remove("ready");
  step();
}
const give = (item) => (openForm() ? pick(item) : hand.answer(item.dataset.key, item.dataset.title ?? wordsOf(item)));
const confirmFields = () => act(() => hand.answer(fields.corrections, Object.keys(fields.corrections).join(", ") || "✓"));
const skip = () => act(() => hand.skip());

// In a tree an item may lead further and answer nothing. `confirming` is Enter, which takes a branch that is deep enough.
function answer(item, confirming = false) {
  if (!item || !isReady()) return;
  if (!(options instanceof Tree) || options.answers(item, confirming)) return act(() => give(item));
  // The warning must be read, so a double press does not get past it.
  if (item === options.whole) settle();
  options.follow(item);
}

function showOptions(list, given) {
  options = outlineOf(list) ? new Tree(list, search, given, showBranch) : new Options(list, search, given);
  element("options").replaceChildren(options.element);
  desk.classList.toggle("in-tree", Boolean(options.nested));
  search.placeholder = search.dataset[options.nested ? "tree" : "options"];
}

function showBranch() {
  clearSearch();
  if (hasKeyboard) search.focus({ preventScroll: true });
}

function undo() {
  if (!openForm()?.begun) return hand.undo();
  openForm().takeBack();
  goTo(openForm().current);
  settle();
}

function showUndo() {
  element("undo").disabled = !answered && !openForm()?.begun;
}

function pick(item) {
  const form = openForm();
  form.pick(item.dataset.key);
  if (form.complete) return hand.answer(form.answer, form.words);
  goTo(form.current);
  settle();
}

function showQuestion() {
  const form = openForm();
  const { list, current } = form;
  form.draw();
  element("form").querySelector(".asking")?.remove();
  element("form").append(current.heading);
  current.row.scrollIntoView({ block: "nearest" });
  showOptions(list, form.given);
  clearSearch();
  showUndo();
  form.expect(options.chosen?.dataset.key);
  form.card.findSimilar(current.name);
}

function goTo(question) {
  openForm().current = question;
  showQuestion();
  if (hasKeyboard) search.focus({ preventScroll: true });
}

// Once a person may be reaching for an option, it must stay under its key. A late ranking waits for Esc.
function takeRanking(form) {
  if (form !== openForm()) return;
  form.draw();
  if (form.list === options.list) return;
  const untouched = search.value === "" && options.untouched && !desk.matches(".typing-digits");
  const outdated = form.outdates(options.list);
  if (untouched && !isReady()) {
    showQuestion();
    if (outdated) settle();
  } else if (outdated) {
    search.placeholder = search.dataset.outdated;
    desk.classList.add("outdated");
  }
}

// Forward it goes round. Backward it leaves the form at the top, so the keyboard is not trapped.
function tabCommand(step) {
  const { reachable, current } = openForm();
  const next = reachable[(reachable.indexOf(current) + step) % reachable.length];
  return next && (() => goTo(next));
}

function filter() {
  options?.filter(search.value);
  showWhetherFound();
}

function showWhetherFound() {
  element("no-match").hidden = !options || options.shown.length > 0;
}

function clearSearch() {
  search.value = "";
  desk.classList.remove("typing-digits", "outdated");
  element("options").scrollTop = 0;
  filter();
}

function scrollText(pages) {
  const text = desk.querySelector(".reading");
  text.scrollBy({ top: pages * text.clientHeight * 0.85 });
}

// The arrows walk the tree, so there only Shift with them undoes or skips: a step too many must do no harm.
function treeCommand(code, idle) {
  if (code === "ArrowLeft" && idle) return () => isReady() && options.up();
  if (code === "ArrowRight" && search.selectionStart === search.value.length) return () => isReady() && options.down();
  if (code === "Equal" && idle) return () => answer(options.whole);
  return code === "Escape" && !idle ? clearSearch : undefined;
}

// By the key's place, not its letter, so that every layout works. Undefined leaves the key to the search.
function commandFor({ code, key, ctrlKey, metaKey, altKey, shiftKey, target }) {
  const idle = search.value === "";
  if ((ctrlKey || metaKey) && code === "KeyZ") return fields?.touched ? undefined : undo;
  if (ctrlKey || metaKey || altKey) return undefined;
  if (code === "Tab" && openForm() && !target.matches("a, button")) return tabCommand(shiftKey ? -1 : 1);
  if (shiftKey) return idle && !fields ? { ArrowLeft: undo, ArrowRight: skip }[code] : undefined;
  if (fields) return code.endsWith("Enter") ? confirmFields : undefined;
  const walk = options?.nested && treeCommand(code, idle);
  if (walk) return walk;
  if (idle && code === "ArrowLeft") return undo;
  if (!options) return undefined;
  // With Num Lock off, the keypad holds arrows.
  const digit = code.match(/^Digit(\d)$/)?.[1] ?? (code.startsWith("Numpad") ? key.match(/^\d$/)?.[0] : undefined);
  // In a registry, digits are an id or a date of birth, and no answer.
  if (digit && !desk.matches(".typing-digits, [data-panel=registry]")) {
    return () => answer(digit === "0" ? options.none : options.numbered[digit - 1]);
  }
  const always = {
    Enter: () => answer(options.chosen, true),
    NumpadEnter: () => answer(options.chosen, true),
    Escape: openForm() ? showQuestion : clearSearch,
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
element("undo").addEventListener("click", undo);
element("form").addEventListener("click", ({ target }) => {
  const question = openForm()?.reachable.find(({ row }) => row.contains(target));
  if (question) goTo(question);
});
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
