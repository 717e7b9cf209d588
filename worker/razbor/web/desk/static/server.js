// Talking to the server, as the signed-in person.

export const csrf = document.querySelector("meta[name=csrf]").content;

const PATIENCE_MS = 15_000;

// Never throws: a request that got no answer has the status 0.
export async function ask(path, body) {
  const posting = body && {
    method: "POST",
    headers: { "x-csrf-token": csrf },
    body: JSON.stringify(body),
    // An answer or a release must arrive even if the page is closing.
    keepalive: true,
  };
  try {
    const response = await fetch(path, { ...posting, signal: AbortSignal.timeout(PATIENCE_MS) });
    // The sign-in has ended, or another one has replaced it in this browser.
    if (response.status === 401 || response.status === 403) location.reload();
    return { ok: response.ok, status: response.status, text: await response.text() };
  } catch {
    return { ok: false, status: 0, text: "" };
  }
}

// For HTML that the server rendered, and so escaped.
export function parsed(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  return template.content;
}
