// The form that makes a scenario from another. The server says which fields there are, and judges their values.

import { designView } from "#design";
import { button, html, prose } from "#dom";
import { link } from "#place";
import * as source from "#source";

/** A field's control, and how to read it. @param {Field} field @param {Setting} value @returns {[HTMLElement, () => Setting]} */
function control({ key, kind, options, optional }, value) {
  if (kind === "switch") {
    const box = html("input", { type: "checkbox", name: key, checked: value === true });
    return [box, () => box.checked];
  }
  if (kind === "word") {
    const words = options.map((word) => html("option", { selected: word === value }, word));
    const select = html("select", { name: key }, optional && html("option", { value: "" }, "none"), words);
    return [select, () => select.value || null];
  }
  const text = Array.isArray(value) ? value.join(", ") : String(value ?? "");
  const input = html("input", { name: key, value: text, inputmode: "numeric", placeholder: optional && "none" });
  /** What is no whole number goes as it is, for the server to refuse. @param {string} word */
  const number = (word) => (/^-?\d{1,15}$/.test(word) ? Number(word) : word);
  const numbers = () => input.value.match(/[^\s,[\]]+/g)?.map(number) ?? [];
  const single = () => (optional && !input.value.trim() ? null : number(input.value.trim()));
  return [input, kind === "numbers" ? numbers : single];
}

/** @param {Scenario} scenario */
export async function askWhatIf(scenario) {
  const given = await source.form(scenario.id);
  const { fields, settings } = given;
  const controls = fields.map((field) => ({ field, parts: control(field, settings.bounds[field.key]) }));
  const design = designView(given);
  const file = html("pre", { "aria-label": "Scenario file" });
  const problem = html("p", { class: "warning", role: "status" });
  const save = html("a", { class: "button", download: "what-if.toml" }, "Save as a file");
  const check = html("button", { class: "primary" }, "Check");

  /** @returns {Settings} */
  const current = () => ({
    protocol: settings.protocol,
    ...design.read(),
    bounds: Object.fromEntries(controls.map(({ field, parts: [, read] }) => [field.key, read()])),
  });

  /** Counts previews, so that a slow one cannot undo a later one. */
  let turn = 0;
  async function preview() {
    const mine = ++turn;
    save.removeAttribute("href");
    const answer = await source.file(current());
    if (mine === turn) {
      file.textContent = answer.file ?? "";
      problem.replaceChildren(...prose(answer.problem ?? ""));
      // The key of a word in a list ends in its position.
      const key = answer.key?.replace(/\[\d+]$/, "");
      for (const it of form.querySelectorAll("[name]"))
        it.ariaInvalid = it.getAttribute("name") === key ? "true" : null;
      if (answer.file) save.href = `data:application/toml,${encodeURIComponent(answer.file)}`;
    }
    return answer.file !== undefined;
  }

  /** @param {(field: Field) => boolean} isWanted */
  const labels = (isWanted) =>
    controls
      .filter(({ field }) => isWanted(field))
      .map(({ field, parts: [element] }) =>
        html("label", {}, element, html("code", {}, field.key), html("small", {}, prose(field.meaning ?? ""))),
      );
  const form = html(
    "form",
    {},
    html("h1", {}, "What if… ", html("small", {}, `starting from ${scenario.id}`)),
    html(
      "div",
      { class: "fields" },
      design.element,
      html(
        "section",
        {},
        html("h2", {}, "Bounds"),
        labels(({ kind }) => kind !== "switch"),
      ),
      html(
        "section",
        { class: "switches" },
        html("h2", {}, "Faults and features"),
        labels(({ kind, self_test }) => kind === "switch" && !self_test),
        html(
          "details",
          { open: fields.some(({ key, self_test }) => self_test && settings.bounds[key]) },
          html("summary", {}, "Tests of Lockstep's own code"),
          labels(({ self_test }) => self_test),
        ),
      ),
    ),
    html(
      "section",
      { class: "result" },
      html("h2", {}, "Scenario file"),
      file,
      problem,
      html(
        "footer",
        {},
        button("Cancel", () => dialog.close()),
        save,
        check,
      ),
    ),
  );
  const dialog = html("dialog", { class: "what-if", "aria-label": "What if" }, form);
  form.addEventListener("input", preview);
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (!(await preview())) return /** @type {HTMLElement | null} */ (form.querySelector("[aria-invalid]"))?.focus();
    location.hash = link({ scenario: await source.whatIf(current()) });
    dialog.close();
  });
  dialog.addEventListener("close", () => dialog.remove());
  await preview();
  document.querySelector("dialog")?.remove();
  document.body.append(dialog);
  dialog.showModal();
}
