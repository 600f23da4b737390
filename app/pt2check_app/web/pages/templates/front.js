"use strict";

const byId = (id) => document.getElementById(id);
const form = byId("check");
// The inputs are emptied after each choice: a browser says nothing if a file is chosen twice, whatever it now holds.
const chosen = { file: null, baseline: null };
let running = null;
// What the report on the page was checked with.
let checked = null;

class Problem extends Error {
  constructor(title, detail, status) {
    super(detail);
    Object.assign(this, { title, status });
  }
}

function options() {
  const parameters = new URLSearchParams({ format: "html", gate: "false" });
  for (const [name, text] of new FormData(form)) {
    const values = name === "allow_global" ? text.split(/[\s,]+/) : [text.trim()];
    for (const value of values.filter(Boolean)) parameters.append(name, value);
  }
  return parameters.toString();
}

function show(section) {
  for (const id of ["welcome", "busy", "problem", "result"]) byId(id).hidden = id !== section;
  if (section !== "result") byId("report").replaceChildren();
  // On a phone, the form fills the screen above it.
  const main = document.querySelector("main");
  if (main.offsetTop > form.offsetTop) main.scrollIntoView();
  else scrollTo(0, 0);
}

function showProblem({ title, message, status }) {
  byId("problem").querySelector("h2").textContent = title ?? "The page failed";
  // Backticks mark code.
  const pieces = message.split(/`([^`]+)`/).map((text, index) => {
    return Object.assign(document.createElement(index % 2 ? "code" : "span"), { textContent: text });
  });
  byId("problem").querySelector("p").replaceChildren(...pieces);
  byId("sign-in-again").hidden = status !== 401;
  show("problem");
}

function showChoices() {
  const { file, baseline } = chosen;
  byId("chosen").textContent = file?.name ?? "Drop a .pt2 file here";
  byId("verify").disabled = !file;
  byId("baseline-name").textContent = baseline ? `Baseline: ${baseline.name}` : "Add a baseline, the previous model";
  byId("baseline-drop").classList.toggle("filled", Boolean(baseline));
  byId("forget").hidden = !baseline;
  byId("against").hidden = !baseline || baseline !== checked?.baseline;
  byId("against").firstElementChild.textContent = `Compared with the baseline ${baseline?.name}, as the next file will be.`;
  const isOld = Boolean(checked) && (checked.options !== options() || checked.baseline !== baseline);
  byId("old").hidden = !isOld;
  byId("result").classList.toggle("old", isOld);
}

// Help is worded for the command line. Where the form has a field for a flag, the flag becomes a button that sets it.
function replaceFlags(report) {
  for (const code of report.querySelectorAll(".help code, .plain code")) {
    const [, flag, value] = code.textContent.match(/^--([a-z-]+)(?:[ =]'?([^\s',]+)'?)?$/) ?? [];
    const fields = flag ? [...form.querySelectorAll(`[name="${flag.replaceAll("-", "_")}"]`)] : [];
    const field = fields.find((each) => each.value === value) ?? fields[0];
    if (!field) continue;
    const isTick = field.type === "checkbox";
    const label = field.closest("label").querySelector("span").textContent;
    const button = Object.assign(document.createElement("button"), { type: "button" });
    button.textContent = value && !isTick ? `${label}: ${value}` : label;
    button.addEventListener("click", () => {
      if (isTick) field.checked = true;
      else if (value && field.name === "allow_global" && field.value.trim()) field.value += `, ${value}`;
      else if (value) field.value = value;
      else field.focus();
      showChoices();
    });
    const before = code.previousSibling;
    if (before?.nodeType === Node.TEXT_NODE) before.data = before.data.replace(/(pass|use) $/, isTick ? "tick " : "set ");
    code.replaceWith(button);
  }
}

function showReport(answer, terms) {
  const page = new DOMParser().parseFromString(answer.responseText, "text/html");
  const report = page.querySelector("meta[name=generator][content=pt2check]") && page.querySelector(".reports");
  if (!report) throw problemOf(answer);
  // The server escapes the file's text, and this page's Content-Security-Policy runs no script but its own.
  byId("report").replaceChildren(report);
  replaceFlags(report);
  addFilter(report, false);

  const id = answer.getResponseHeader("Content-Location")?.match(/\/v1\/reports\/(\w+)/)?.[1];
  const sent = new URLSearchParams(terms.options);
  const labels = ["model", "version"].filter((name) => sent.has(name)).map((name) => `${name} ${sent.get(name)}`);
  byId("labels").textContent = labels.length ? `Stored as ${labels.join(", ")}.` : "";
  byId("shared").hidden = !id;
  byId("not-shared").hidden = Boolean(id);
  byId("share").href = `reports/${id}`;
  URL.revokeObjectURL(byId("save").href);
  byId("save").href = URL.createObjectURL(new Blob([answer.responseText], { type: "text/html" }));
  byId("save").download = `${terms.file.name}.html`;
  checked = terms;
  showChoices();
  show("result");
}

function problemOf(answer) {
  if (answer.getResponseHeader("Content-Type")?.startsWith("application/problem+json")) {
    const { title, detail, status } = JSON.parse(answer.responseText);
    return new Problem(`${status} ${title}`, status === 401 ? "You are no longer signed in." : detail, status);
  }
  const said = `${answer.status} ${answer.statusText}`.trim();
  const cause = answer.status === 413 ? "refuses a file of this size" : "may want you to sign in again, or is down";
  return new Problem("The answer is not from pt2check", `A proxy answered ${said}: it ${cause}. No verdict came.`);
}

// fetch does not report the progress of an upload.
function send(method, url, signal, prepare, body) {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const request = new XMLHttpRequest();
    signal.addEventListener("abort", () => request.abort());
    request.onload = () => resolve(request);
    request.onerror = request.onabort = () => {
      const causes = "The server is down, a proxy wants you to sign in again, or the file changed while it was sent.";
      reject(new Problem("The upload did not finish", causes));
    };
    request.open(method, url);
    prepare(request);
    request.send(body);
  });
}

// A browser refuses to read a file that changed after it was chosen, and would report that as a network error.
async function requireReadable(file) {
  try {
    await file.slice(0, 1).arrayBuffer();
  } catch {
    throw new Problem(`${file.name} cannot be read`, "It has changed or moved since it was chosen. Choose it again.");
  }
}

function showProgress(upload, name) {
  const megabytes = (bytes) => (bytes / 1e6).toLocaleString("en", { maximumFractionDigits: 1 });
  upload.onprogress = ({ loaded, total }) => {
    byId("progress").value = loaded / (total || 1);
    byId("sent").textContent = `${megabytes(loaded)} of ${megabytes(total)} MB`;
  };
  upload.onload = () => {
    byId("progress").removeAttribute("value");
    byId("status").textContent = `Checking ${name}\u2026`;
  };
}

async function verify() {
  running?.abort();
  const { signal } = (running = new AbortController());
  const terms = { ...chosen, options: options() };
  const files = Object.entries(chosen).filter(([, file]) => file);
  byId("status").textContent = `Sending ${terms.file.name}\u2026`;
  byId("progress").value = 0;
  byId("sent").textContent = "";
  show("busy");
  try {
    const body = new FormData();
    for (const [field, file] of files) {
      await requireReadable(file);
      body.append(field, file);
    }
    const size = files.reduce((sum, [, file]) => sum + file.size, 0);
    const withSize = (request) => request.setRequestHeader("Upload-Length", size);
    const admission = await send("GET", `preflight?${terms.options}`, signal, withSize);
    if (admission.status !== 204) throw problemOf(admission);
    const withProgress = (request) => showProgress(request.upload, terms.file.name);
    const answer = await send("POST", `v1/verify?${terms.options}`, signal, withProgress, body);
    if (answer.status !== 200) throw problemOf(answer);
    showReport(answer, terms);
  } catch (problem) {
    if (!signal.aborted) showProblem(problem);
  }
}

function choose(field, file) {
  chosen[field] = file;
  showChoices();
  if (field === "file") verify();
}

function refuse(title, detail) {
  running?.abort();
  showProblem(new Problem(title, detail));
}

form.addEventListener("input", showChoices);
form.addEventListener("submit", (event) => {
  event.preventDefault();
  verify();
});
for (const field of Object.keys(chosen)) {
  byId(field).addEventListener("change", ({ target }) => {
    if (target.files.length) choose(field, target.files[0]);
    target.value = "";
  });
}
for (const id of ["forget", "forget-too"]) byId(id).addEventListener("click", () => choose("baseline", null));
byId("cancel").addEventListener("click", () => refuse("Cancelled", `${chosen.file.name} has no verdict.`));

document.addEventListener("dragover", ({ dataTransfer }) => {
  document.body.classList.toggle("dragging", dataTransfer.types.includes("Files"));
});
document.addEventListener("dragleave", (event) => event.relatedTarget || document.body.classList.remove("dragging"));
document.addEventListener("drop", ({ dataTransfer: { files, items }, target }) => {
  document.body.classList.remove("dragging");
  if (!files.length) return;
  const forMany = "To check a folder or several files in one run, use `pt2check verify`.";
  if (files.length > 1) return refuse("One file at a time", forMany);
  if ([...items].some((item) => item.webkitGetAsEntry()?.isDirectory)) {
    return refuse(`${files[0].name} is a folder`, `Drop the .pt2 file itself. ${forMany}`);
  }
  choose(target === byId("baseline") ? "baseline" : "file", files[0]);
});

byId("address").textContent = new URL("v1/verify", location.href);
showChoices();
