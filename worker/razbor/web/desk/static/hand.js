// The reviews that this page holds: the one on screen, and those claimed ahead of it.

import { keepOutlines, knownVersions } from "./outline.js";
import { ask, parsed } from "./server.js";

// How long the next row may be held back to learn whether an urgent one has come.
const URGENT_WAIT_MS = 80;
const EMPTY_POLL_MS = 2_000;
// Someone who lingers does not keep a second row from the others; someone who has left keeps none.
const AHEAD_MS = 60_000;
const AWAY_MS = 15 * 60_000;

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

class Card {
  #similar = new Map();
  #similarFor;

  constructor(html) {
    const [request, options, outlines] = parsed(html).children;
    Object.assign(this, { request, options });
    if (outlines) keepOutlines(outlines);
    this.id = this.request.dataset.id;
    this.token = this.request.dataset.token;
    this.task = this.request.dataset.task;
    this.urgent = this.request.dataset.reason === "urgent";
    this.blind = "blind" in this.request.dataset;
  }

  send(action, more) {
    const routes = ["renew", "undo"].includes(action) ? "/review" : "/v1/reviews";
    return ask(`${routes}/${this.id}/${action}`, { token: this.token, ...more });
  }

  // A form has them for each question. At first they are for its first open one.
  async findSimilar(question = this.options.querySelector("[data-status=review]")?.dataset.name) {
    if (this.blind || !["options", "form"].includes(this.options.dataset.panel)) return;
    if (!this.#similar.has(question)) this.#similar.set(question, ask(`/review/${this.id}/similar`, { token: this.token, question }));
    this.#similarFor = question;
    const { ok, text } = await this.#similar.get(question);
    if (question === this.#similarFor) this.request.querySelector(".similar").replaceChildren(parsed(ok ? text : ""));
  }
}

export class Hand {
  current = null;
  #ahead = [];
  #answered = [];
  #skipped = new Set();
  #claiming = null;
  #closed = false;
  #offline = false;
  #shownAt = 0;
  #activeAt = Date.now();

  // `view` has show(card or null), tell(message, detail) and count(answers).
  constructor(task, leaseSeconds, view) {
    this.task = task || null;
    this.view = view;
    setInterval(() => this.#renew(), (leaseSeconds * 1000) / 3);
    setInterval(() => this.current || this.#closed || document.hidden || this.#advance(), EMPTY_POLL_MS);
    document.addEventListener("visibilitychange", () => this.#touch(true));
    for (const type of ["keydown", "pointermove", "wheel"]) addEventListener(type, () => this.#touch(false));
    addEventListener("pagehide", () => this.close());
    // The back button can bring the page back with claims that it has given up.
    addEventListener("pageshow", (event) => event.persisted && location.reload());
    this.#advance();
  }

  async answer(key, words) {
    const card = this.#take();
    const entry = { card, saved: card.send("answer", { answer: key }) };
    this.#answered.push(entry);
    this.view.tell("answered", words);
    this.view.count(this.#answered.length);
    this.#advance();
    const response = await entry.saved;
    if (response.ok) return;
    this.#answered = this.#answered.filter((other) => other !== entry);
    this.view.count(this.#answered.length);
    if (response.status === 409 || response.status === 404) return this.view.tell("late");
    // Answering twice is safe, and an answer that silently went missing is not.
    this.#bringBack(card);
    this.view.tell("unsaved");
  }

  async skip() {
    const card = this.#take();
    this.#skipped.add(card.id);
    this.view.tell("skipped");
    await Promise.race([card.send("skip"), pause(URGENT_WAIT_MS)]);
    this.#advance();
  }

  async undo() {
    const entry = this.#answered.pop();
    if (!entry || !(await entry.saved).ok) return;
    const response = await entry.card.send("undo");
    const gone = response.status === 409 || response.status === 404;
    if (response.ok) {
      entry.card.form?.restart();
      this.#bringBack(entry.card);
    } else if (!gone) this.#answered.push(entry);
    this.view.tell(response.ok ? "undone" : gone ? "taken" : "unsaved");
    this.view.count(this.#answered.length);
  }

  close() {
    this.#closed = true;
    const held = [this.#take(), ...this.#ahead.splice(0)].filter(Boolean);
    return Promise.all(held.map((card) => card.send("release")));
  }

  #take() {
    const card = this.current;
    this.current = null;
    return card;
  }

  #show(card) {
    this.current = card;
    this.#shownAt = Date.now();
    this.view.show(card);
  }

  #bringBack(card) {
    if (this.current) this.#ahead.unshift(this.current);
    this.#show(card);
  }

  async #advance() {
    const claimed = this.#claim();
    await (this.#ahead.length ? Promise.race([claimed, pause(URGENT_WAIT_MS)]) : claimed);
    if (this.current || this.#closed) return;
    const [card] = this.#ahead.splice(Math.max(this.#ahead.findIndex((own) => own.urgent), 0), 1);
    this.#show(card ?? null);
    await claimed;
    // After an urgent row the next is likely urgent too, and those are not claimed ahead.
    if (card && !card.urgent && !this.#ahead.length) this.#claim();
  }

  #claim() {
    this.#claiming ??= ask("/review/next", { task: this.task, known: knownVersions() }).then((response) => {
      this.#claiming = null;
      if (this.#offline === response.ok) this.view.tell(response.ok ? null : "offline");
      this.#offline = !response.ok;
      if (!response.ok || !response.text) return;
      const card = new Card(response.text);
      // The server offers a skipped row when nothing else is free, and our own reserve is not.
      const waits = this.current || (this.#skipped.has(card.id) && this.#ahead.length);
      // A lapsed claim of our own can come back, with a new token.
      this.#ahead = this.#ahead.filter((own) => own.id !== card.id);
      if (card.id === this.current?.id) this.current.token = card.token;
      // An urgent row must not wait here while a colleague is free. The next claim asks for it again.
      else if (this.#closed || (card.urgent && waits)) card.send("release");
      else {
        this.#ahead.push(card);
        // The first lease lasts seconds.
        this.#keep(card);
        card.findSimilar();
      }
    });
    return this.#claiming;
  }

  #touch(returning) {
    const wasAway = Date.now() - this.#activeAt > AWAY_MS;
    this.#activeAt = Date.now();
    if (returning || wasAway) this.#renew();
  }

  #renew() {
    if (Date.now() - this.#shownAt > AHEAD_MS) for (const card of this.#ahead.splice(0)) card.send("release");
    if (Date.now() - this.#activeAt > AWAY_MS) return;
    for (const card of [this.current, ...this.#ahead].filter(Boolean)) this.#keep(card);
  }

  async #keep(card) {
    const { status } = await card.send("renew");
    if (status !== 409 && status !== 404) return;
    this.#ahead = this.#ahead.filter((own) => own !== card);
    if (card !== this.current) return;
    this.#take();
    this.view.tell("taken");
    this.#advance();
  }
}
