// Keeps a page current, and sends its buttons' requests.

import { ask, parsed } from "./server.js";

const main = () => document.querySelector("main");

async function refresh() {
  const response = await ask(location.href);
  const fresh = response.ok && parsed(response.text).querySelector("main");
  if (fresh && !fresh.isEqualNode(main())) main().replaceWith(fresh);
}

async function keepCurrent() {
  // Replacing the page would take away a selection or the keyboard's place.
  const inUse = !getSelection().isCollapsed || main().querySelector(":focus-visible, :active");
  if (!document.hidden && !inUse) await refresh();
  setTimeout(keepCurrent, main().dataset.refresh * 1000);
}
setTimeout(keepCurrent, main().dataset.refresh * 1000);

document.addEventListener("click", async ({ target }) => {
  const { post, confirm: question } = target.dataset;
  if (!post || (question && !confirm(question))) return;
  await ask(post, {});
  await refresh();
});
