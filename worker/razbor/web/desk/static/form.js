// A request with several questions. The answers gather here, and are sent together with the last open one.

import { itemOf, suggestedIn, wordsOf } from "./options.js";
import { holds, outlineOf, shortTitleOf, titleOf } from "./outline.js";
import { ask, parsed } from "./server.js";

const orderOf = (list) => JSON.stringify([suggestedIn(list), list.dataset.branch, ...[...list.children].map((item) => item.dataset.key)]);
const within = (some, picks) => [...some].every(([question, key]) => picks.get(question) === key);
const byName = (picks) => Object.fromEntries([...picks].map(([question, key]) => [question.name, key]));

export class Form {
  current;
  // By question, the key that the person has picked, oldest first.
  #picks = new Map();
  // Picks that were taken back. They stay highlighted, so that Enter gives them again.
  #withdrawn = new Map();
  // Each holds the picks that it supposes and, once the server has answered, every question's list.
  #rankings;

  // `ranked` is called whenever another ranking has come.
  constructor(card, ranked) {
    Object.assign(this, { card, ranked });
    this.summary = card.options.querySelector(".questions");
    const headings = card.options.querySelectorAll(".asking");
    this.questions = [...this.summary.children].map((row, slot) => ({ ...row.dataset, slot, row, heading: headings[slot] }));
    this.#rankings = [{ picks: new Map(), lists: [...card.options.querySelector(".ranking").children] }];
    this.current = this.#unanswered[0];
  }

  get begun() { return this.#picks.size > 0; }
  get complete() { return !this.#unanswered.length; }
  get answer() { return byName(this.#picks); }
  get words() { return [...this.#picks].map(([question, key]) => this.#wordsOf(question, key)).join(" · "); }

  // The current question's options, ranked by as many of the picks as the server has answered for.
  get list() { return this.#lists[this.current.slot]; }

  // Whether `shown` has given way to a list with another order or another suggestion.
  outdates(shown) { return orderOf(shown) !== orderOf(this.list); }

  // The key of the answer that the current question has or had.
  get given() { return this.#picks.get(this.current) ?? this.current.answer ?? this.#withdrawn.get(this.current); }

  pick(key) {
    this.#picks.delete(this.current);
    this.#picks.set(this.current, key);
    if (this.complete) return this.draw();
    this.current = this.#unanswered[0];
    this.#rank(this.#picks);
  }

  takeBack() {
    const [question, key] = [...this.#picks].at(-1);
    this.#picks.delete(question);
    this.#withdrawn.set(question, key);
    this.current = question;
    this.#rank(this.#picks);
  }

  restart() {
    this.#withdrawn = this.#picks;
    this.#picks = new Map();
    this.current = this.#unanswered[0];
  }

  // A question that waits for a worker takes no answer.
  get reachable() { return this.questions.filter((question) => question.status !== "queued"); }

  // Most answers confirm the highlighted option, and then the next question is ranked before it appears.
  expect(key) {
    if (key && this.#unanswered.some((question) => question !== this.current)) {
      this.#rank(new Map(this.#picks).set(this.current, key));
    }
  }

  draw() {
    for (const question of this.questions) {
      const { row, slot, status, answer } = question;
      const picked = this.#picks.get(question);
      const given = row.querySelector(".given");
      given.textContent = this.#wordsOf(question, picked ?? answer);
      given.title = this.#wordsOf(question, picked ?? answer, titleOf);
      // The model has changed its mind about an answer that it accepted alone.
      const [first, now] = [this.#rankings[0].lists, this.#lists].map((lists) => suggestedIn(lists[slot]));
      const agrees = now === answer || holds(this.#nodeOf(question, answer), this.#nodeOf(question, now));
      const doubted = status === "accepted" && now !== first && !agrees;
      row.dataset.shown = picked ? "picked" : doubted ? "doubted" : "stored";
      row.setAttribute("aria-current", question === this.current && "step");
    }
  }

  get #unanswered() {
    return this.questions.filter((question) => question.status === "review" && !this.#picks.has(question));
  }

  get #lists() {
    const usable = this.#rankings.filter((own) => own.lists && within(own.picks, this.#picks));
    return usable.reduce((best, own) => (own.picks.size > best.picks.size ? own : best)).lists;
  }

  #nodeOf(question, key) {
    return outlineOf(this.#rankings[0].lists[question.slot])?.nodes.get(key);
  }

  #wordsOf(question, key, titled = shortTitleOf) {
    const node = this.#nodeOf(question, key);
    if (node) return titled(node);
    const item = itemOf(this.#rankings[0].lists[question.slot], key);
    return item ? wordsOf(item) : (key ?? "");
  }

  // Nothing waits for it: with no answer from the server, the options keep the order that they had.
  async #rank(picks) {
    if (this.#rankings.some((own) => own.picks.size === picks.size && within(own.picks, picks))) return;
    const ranking = { picks: new Map(picks) };
    this.#rankings.push(ranking);
    const response = await ask(`/review/${this.card.id}/ranking`, { token: this.card.token, answer: byName(picks) });
    if (!response.ok) return void this.#rankings.splice(this.#rankings.indexOf(ranking), 1);
    ranking.lists = [...parsed(response.text).firstElementChild.children];
    if (within(ranking.picks, this.#picks)) this.ranked(this);
  }
}
