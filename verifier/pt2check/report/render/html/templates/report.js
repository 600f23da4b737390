"use strict";

function addFilters(form) {
  const report = form.closest(".report");
  const { search, rule, module: chip, status } = form.elements;
  const violations = [...report.querySelectorAll(".violation")].map((element) => {
    const modules = JSON.parse(element.dataset.modules);
    return { element, modules, text: [element.textContent, ...modules].join(" ").toLowerCase() };
  });
  let module = null;

  function apply() {
    const words = search.value.toLowerCase().split(/\s+/);
    const kinds = [...form.querySelectorAll("[name=kind]:checked")].map((box) => box.value);
    const inModule = (path) => module === "" || path === module || path.startsWith(`${module}.`);
    let shown = 0;
    for (const { element, modules, text } of violations) {
      const matches =
        kinds.includes(element.dataset.kind) &&
        (!rule.value || rule.value === element.dataset.rule) &&
        (module === null || modules.some(inModule)) &&
        words.every((word) => text.includes(word));
      element.hidden = !matches;
      shown += matches;
    }
    chip.hidden = module === null;
    chip.textContent = `In ${module || "the top module"} \u00d7`;
    status.value = `${shown} of ${violations.length} shown`;
  }

  form.addEventListener("input", apply);
  form.addEventListener("submit", (event) => event.preventDefault());
  chip.addEventListener("click", () => {
    module = null;
    apply();
    search.focus();
  });
  report.addEventListener("click", ({ target }) => {
    if (!target.matches(".tree button")) return;
    module = target.value;
    apply();
    chip.focus();
  });
  form.hidden = false;
  apply();
}

document.querySelectorAll(".filters").forEach(addFilters);
