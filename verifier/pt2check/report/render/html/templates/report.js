"use strict";

const all = (root, selector) => [...root.querySelectorAll(selector)];
const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const searchable = (text) => text.normalize("NFKC").toLowerCase();
const textOf = (elements) => searchable(elements.map((element) => element.textContent).join(" "));

// Gives a label another text while the filter hides a part of what it counts. Paper always gets the first.
function relabel(label, text) {
  if (!label.querySelector(".narrowed-text")) {
    if (text === null) return;
    const span = (className, textContent) => Object.assign(document.createElement("span"), { className, textContent });
    label.replaceChildren(span("whole-text", label.textContent), span("narrowed-text", ""));
  }
  label.classList.toggle("narrowed", text !== null);
  label.lastChild.textContent = text;
}

// Of `items`, one is in view and the others are in `fold`. Puts the first that is shown in view.
function arrange(items, fold, describe) {
  for (const item of items) item.element.classList.toggle("filtered-out", !item.shown);
  if (!fold) return;
  const shown = items.filter((item) => item.shown);
  const first = shown[0] ?? items[0];
  if (first.element.parentNode === fold) {
    fold.before(first.element);
    fold.append(...items.filter((item) => item !== first).map((item) => item.element));
  }
  fold.classList.toggle("filtered-out", shown.length < 2);
  relabel(fold.firstElementChild, shown.length < items.length ? describe(shown.length - 1) : null);
}

function readViolation(element, name) {
  const heading = textOf(all(element, ":scope > header > code, :scope > h3, .help, .reason"));
  const sites = all(element, ".site").map((site) => {
    const source = textOf(all(site, ".source"));
    const places = all(site, ".place").map((place) => ({
      element: place,
      count: Number(place.dataset.count ?? 1),
      texts: [name, heading, source, textOf(all(place, "dd"))],
    }));
    return { element: site, places, fold: site.querySelector(".others"), listed: !site.matches(".unlisted") };
  });
  return { element, sites, texts: [name, heading], fold: element.querySelector(".more") };
}

function readFile(element) {
  const name = searchable(element.dataset.name);
  return { element, name, violations: all(element, ".violation").map((violation) => readViolation(violation, name)) };
}

const hasWords = (texts, words) => words.every((word) => texts.some((text) => text.includes(word)));

function isInModule({ program, module }, scope) {
  if (module === undefined || (program !== undefined && program !== scope.program)) return false;
  return scope.module === "" || module === scope.module || module.startsWith(`${scope.module}.`);
}

// Shows the places of a violation that match, and returns whether there are any.
function narrow({ element, sites, texts, fold }, { words, rule, kinds, scope }) {
  const places = sites.flatMap((site) => site.places);
  for (const place of places) {
    place.shown = hasWords(place.texts, words) && (!scope || isInModule(place.element.dataset, scope));
  }
  for (const site of sites) {
    site.shown = site.places.some((place) => place.shown);
    arrange(site.places, site.fold, (more) => `${more.toLocaleString("en")} more that match`);
    site.element.classList.toggle("filtered-out", !site.shown);
  }
  arrange(sites.filter((site) => site.listed), fold, (more) => `Also at ${counted(more, "other line")}`);
  if (fold && (scope || words.length)) fold.open = true;

  const sum = (some) => some.reduce((total, place) => total + place.count, 0);
  const [matching, total] = [sum(places.filter((place) => place.shown)), sum(places)];
  relabel(element.querySelector(".extent"), matching < total ? `${matching} of ${counted(total, "place")}` : null);
  const found = places.length ? matching > 0 : !scope && hasWords(texts, words);
  return found && kinds.includes(element.dataset.kind) && (!rule || rule === element.dataset.rule);
}

function markScope(root, scope) {
  root.querySelector(".tree [aria-current]")?.removeAttribute("aria-current");
  if (!scope) return;
  const tree = all(root, `#${scope.file} .tree`).find(({ dataset }) => dataset.program === scope.program);
  const button = tree && all(tree, "button").find(({ value }) => value === scope.module);
  button?.setAttribute("aria-current", "true");
  for (let above = button; (above = above?.parentNode.closest(".tree details")); ) above.open = true;
}

// `addressed` keeps the filter in the page's address, so that a link shows the same view.
function addFilter(root, addressed) {
  const form = root.querySelector(".filters");
  if (!form) return;
  const { search, rule, module: chip, status } = form.elements;
  const boxes = all(form, "[name=kind]");
  const files = all(root, ".report").map(readFile);
  const total = files.reduce((sum, file) => sum + file.violations.length, 0);
  let scope = null;

  function apply() {
    const words = searchable(search.value).split(/\s+/).filter(Boolean);
    const kinds = boxes.filter((box) => box.checked).map((box) => box.value);
    const onlyWords = !rule.value && !scope && kinds.length === boxes.length;
    let shown = 0;
    for (const file of files) {
      file.shown = onlyWords && hasWords([file.name], words);
      for (const violation of file.violations) {
        const matches = narrow(violation, { words, kinds, scope, rule: rule.value });
        const isShown = matches && (!scope || scope.file === file.element.id);
        violation.element.classList.toggle("filtered-out", !isShown);
        file.shown ||= isShown;
        shown += isShown;
      }
      file.element.classList.toggle("filtered-out", files.length > 1 && !file.shown);
    }
    const shownFiles = files.filter((file) => file.shown);
    if (shownFiles.length === 1) shownFiles[0].element.open = true;
    markScope(root, scope);
    chip.hidden = !scope;
    const inProgram = scope && all(root, `#${scope.file} .tree`).length > 1 ? ` of ${scope.program}` : "";
    chip.textContent = `In ${scope?.module || "the top module"}${inProgram} \u00d7`;
    status.value = `${shown} of ${total} shown` + (files.length > 1 ? `, in ${counted(shownFiles.length, "file")}` : "");
  }

  function change() {
    apply();
    if (!addressed) return;
    const hidden = boxes.filter((box) => !box.checked).map((box) => box.value);
    const chosen = Object.entries({ search: search.value, rule: rule.value, hide: hidden.join() });
    const address = new URL(location.href);
    address.hash = new URLSearchParams([...chosen.filter(([, value]) => value), ...Object.entries(scope ?? {})]);
    history.replaceState(null, "", address);
  }

  function readAddress() {
    if (!location.hash.includes("=")) return;
    const given = new URLSearchParams(location.hash.slice(1));
    search.value = given.get("search") ?? "";
    rule.value = given.get("rule") ?? "";
    for (const box of boxes) box.checked = !given.get("hide")?.includes(box.value);
    const file = files.find(({ element }) => element.id === given.get("file"))?.element.id;
    scope = file ? { file, program: given.get("program"), module: given.get("module") ?? "" } : null;
    apply();
  }

  form.addEventListener("input", change);
  form.addEventListener("submit", (event) => event.preventDefault());
  chip.addEventListener("click", () => {
    scope = null;
    change();
    search.focus();
  });
  root.addEventListener("click", ({ target }) => {
    if (!target.matches(".tree button")) return;
    const { program } = target.closest(".tree").dataset;
    scope = { file: target.closest(".report").id, program, module: target.value };
    // The button counts all of the module's violations, so no other filter may hide some.
    form.reset();
    change();
    chip.focus();
  });
  form.hidden = false;
  apply();
  if (addressed) {
    addEventListener("hashchange", readAddress);
    readAddress();
  }
}

// Each file of an index has an address.
function addFileAddresses(root) {
  const openTarget = () => root.querySelector("details.report:target")?.setAttribute("open", "");
  addEventListener("hashchange", openTarget);
  addEventListener("load", openTarget);
  for (const file of all(root, "details.report")) {
    file.firstElementChild.addEventListener("click", () => {
      if (!file.open && !location.hash.includes("=")) history.replaceState(null, "", new URL(`#${file.id}`, location));
    });
  }
}

// The style sheet does the same, but only in browsers that know `::details-content`.
addEventListener("beforeprint", () => {
  const folded = all(document, ".reports details:not([open], .tree *)");
  for (const details of folded) details.open = true;
  addEventListener("afterprint", () => folded.forEach((details) => (details.open = false)), { once: true });
});

for (const root of all(document, ".reports")) {
  addFilter(root, true);
  addFileAddresses(root);
}
