// Streams the chosen file to the API, and goes on to the job's page.

import { csrf } from "./server.js";

const form = document.getElementById("upload");

function start() {
  const progress = form.querySelector("progress");
  const alert = form.querySelector("[role=alert]");
  const button = form.querySelector("button");
  const drop = form.querySelector(".drop");

  // One key for each state of the form, so that sending it again makes no second job.
  const newKey = () => `desk-${crypto.getRandomValues(new Uint32Array(4)).join("-")}`;
  let key = newKey();
  form.addEventListener("input", () => (key = newKey()));

  function describeTask() {
    for (const note of form.querySelectorAll("[data-about]")) note.hidden = note.dataset.about !== form.elements.task.value;
  }
  form.elements.task.addEventListener("change", describeTask);
  // The back button restores the chosen task after this script has run.
  addEventListener("pageshow", describeTask);
  describeTask();

  function finish(message) {
    alert.textContent = message;
    alert.hidden = !message;
    progress.hidden = true;
    button.disabled = false;
  }

  function refuse({ response }) {
    const detail = response?.detail;
    finish(`${alert.dataset.refused}\n${detail?.message ?? detail?.[0].msg ?? ""}`);
  }

  drop.addEventListener("dragover", (event) => event.preventDefault());
  drop.addEventListener("drop", (event) => {
    event.preventDefault();
    form.elements.file.files = event.dataTransfer.files;
    key = newKey();
  });

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const [file] = form.elements.file.files;
    if (file.size > form.dataset.most) return finish(`${alert.dataset.refused} ${alert.dataset.large}`);
    const fields = [...new FormData(form)].filter(([name, value]) => name !== "file" && value.trim());
    // fetch cannot say how much it has sent.
    const request = new XMLHttpRequest();
    request.open("POST", `/v1/jobs/file?${new URLSearchParams([...fields, ["filename", file.name]])}`);
    request.responseType = "json";
    request.setRequestHeader("x-csrf-token", csrf);
    request.setRequestHeader("idempotency-key", key);
    request.upload.onprogress = ({ loaded, total }) => (progress.value = loaded / total);
    // The server now reads the rows, for a time that nobody knows.
    request.upload.onload = () => progress.removeAttribute("value");
    request.onerror = () => finish(alert.dataset.offline);
    request.onload = () => {
      if (request.status !== 202) return refuse(request);
      finish("");
      location.assign(`/jobs/${request.response.id}`);
    };
    alert.hidden = button.disabled = true;
    progress.hidden = false;
    request.send(file);
  });
}

// With no task yet, the page has no form.
if (form) start();
