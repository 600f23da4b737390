"use strict";

const byId = (id) => document.getElementById(id);
const form = byId("check");
const fields = form.elements;
let running = null;

function headers() {
  const token = fields.token.value.trim();
  return token ? { Authorization: `Bearer ${token}` } : {};
}

function query() {
  const parameters = new URLSearchParams({ format: "html", gate: "false" });
  for (const field of form.querySelectorAll("[data-query]")) {
    if (field.type === "checkbox" && !field.checked) continue;
    const values = field.name === "allow_global" ? field.value.split(/[\s,]+/) : [field.value.trim()];
    for (const value of values.filter(Boolean)) parameters.append(field.name, value);
  }
  return parameters;
}

function clear() {
  running?.abort();
  document.querySelector("iframe")?.remove();
  URL.revokeObjectURL(byId("save").href);
  byId("problem").hidden = byId("save").hidden = true;
  byId("welcome").hidden = false;
}

function finish(status) {
  byId("status").textContent = status;
  byId("progress").hidden = byId("welcome").hidden = true;
}

function showReport(html, name) {
  const frame = document.createElement("iframe");
  frame.title = "Report";
  // The report quotes an untrusted file. Without allow-same-origin it cannot reach this page or the token.
  frame.sandbox = "allow-scripts";
  frame.srcdoc = html;
  document.querySelector("main").append(frame);
  const href = URL.createObjectURL(new Blob([html], { type: "text/html" }));
  Object.assign(byId("save"), { href, download: `${name}.html`, hidden: false });
  finish(`Checked ${name}.`);
}

function showProblem(title, detail) {
  const problem = byId("problem");
  problem.querySelector("h2").textContent = title;
  problem.querySelector("p").textContent = detail;
  problem.hidden = false;
  finish("");
}

function showAnswer(request, name) {
  if (request.status === 200) return showReport(request.responseText, name);
  // A proxy in front of the server answers in a format of its own.
  const isProblem = request.getResponseHeader("Content-Type")?.startsWith("application/problem+json");
  const { title = request.statusText, detail = "" } = isProblem ? JSON.parse(request.responseText) : {};
  showProblem(`${request.status} ${title}`, detail);
  if (request.status === 401) fields.token.focus();
}

function verify() {
  const [file] = fields.file.files;
  byId("chosen").textContent = file?.name ?? "Drop a .pt2 file here";
  byId("verify").disabled = !file;
  if (!file) return;
  clear();
  if (!/^[ -~]*$/.test(fields.token.value)) return showProblem("Not a token", "A token has only ASCII characters.");

  const body = new FormData();
  body.append("file", file);
  for (const baseline of fields.baseline.files) body.append("baseline", baseline);

  // fetch does not report the progress of an upload.
  const request = (running = new XMLHttpRequest());
  const progress = Object.assign(byId("progress"), { value: 0, hidden: false });
  byId("status").textContent = `Sending ${file.name}\u2026`;
  request.upload.onprogress = ({ loaded, total }) => (progress.value = loaded / (total || 1));
  request.upload.onload = () => {
    progress.removeAttribute("value");
    byId("status").textContent = `Checking ${file.name}\u2026`;
  };
  request.onload = () => showAnswer(request, file.name);
  request.onerror = () =>
    showProblem(
      "The upload did not finish",
      "The server is down or refused the upload, or the file changed after it was chosen. " +
        "Check the token and the file's size, then choose the file again.",
    );
  request.open("POST", `v1/verify?${query()}`);
  for (const [name, value] of Object.entries(headers())) request.setRequestHeader(name, value);
  request.send(body);
}

// Suggestions are a convenience: the fields take any name, and a check reports what is wrong with the token.
async function suggest(kind) {
  const response = await fetch(`v1/${kind}`, { headers: headers() });
  if (response.ok) byId(kind).replaceChildren(...(await response.json()).map(({ name }) => new Option(name)));
}

function suggestAll() {
  return Promise.allSettled(["dialects", "policies"].map(suggest));
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  verify();
});
fields.file.addEventListener("change", verify);
fields.token.addEventListener("change", suggestAll);
fields.baseline.addEventListener("change", () => (byId("forget").hidden = !fields.baseline.value));
byId("forget").addEventListener("click", () => {
  fields.baseline.value = "";
  byId("forget").hidden = true;
  fields.baseline.focus();
});

document.addEventListener("dragover", (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.add("dragging");
});
document.addEventListener("dragleave", (event) => event.relatedTarget || document.body.classList.remove("dragging"));
document.addEventListener("drop", (event) => {
  document.body.classList.remove("dragging");
  const { files } = event.dataTransfer;
  if (event.target === fields.baseline || !files.length) return;
  event.preventDefault();
  if (files.length > 1) {
    clear();
    return showProblem("One file at a time", "To check several files in one run, use pt2check verify.");
  }
  fields.file.files = files;
  verify();
});

byId("address").textContent = new URL("v1/verify", location.href);
suggestAll();
