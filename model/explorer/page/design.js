// The part of the what-if form that is a design of the reader's own: flaws, rules and invariants.

import { button, html, prose } from "#dom";

const EXAMPLES = {
  replication: "records.all(r, r.replica.parked.size() < 2)",
  reservation: "orders.all(o, o.told != 'commit' || o.units.store == 1)",
};

/**
 * A list that the reader can add to and take from. Its controls are named as the server's errors name their keys.
 * @template T
 * @param {string} key @param {string} add @param {T[]} values @param {T} blank @param {(value: T) => [HTMLElement[], () => T]} make
 */
function editable(key, add, values, blank, make) {
  /** @type {Map<HTMLElement, () => T>} */
  const items = new Map();
  const list = html("ul", {});
  function changed() {
    for (const [index, item] of [...items.keys()].entries()) {
      for (const control of item.querySelectorAll("[data-key]")) {
        const inner = control.getAttribute("data-key");
        control.setAttribute("name", inner ? `${key}[${index}].${inner}` : key);
      }
    }
    list.dispatchEvent(new Event("input", { bubbles: true }));
  }
  /** @param {T} value */
  function append(value) {
    const [parts, read] = make(value);
    function remove() {
      items.delete(item);
      item.remove();
      adder.focus();
      changed();
    }
    const item = html("li", {}, parts, button("×", remove, { "aria-label": "Remove", class: "remove" }));
    items.set(item, read);
    list.append(item);
    changed();
    return item;
  }
  const adder = button(add, () =>
    /** @type {HTMLElement | null} */ (append(blank).querySelector("[data-key]"))?.focus(),
  );
  for (const value of values) append(value);
  return { list, adder, read: () => [...items.values()].map((read) => read()) };
}

/** @param {string} key @param {HTMLElement} control */
function field(key, control) {
  control.dataset.key = key;
  return html("label", { class: `key-${key}` }, html("code", {}, key), control);
}

/** Keeps a hint in step with a menu. @param {HTMLSelectElement} select @param {() => string} text */
function hint(select, text) {
  const element = html("small", {}, prose(text()));
  select.addEventListener("input", () => element.replaceChildren(...prose(text())));
  return element;
}

/** @param {string[]} words @param {string} chosen */
const menu = (words, chosen) =>
  html("select", {}, ...words.map((word) => html("option", { selected: word === chosen }, word)));

/** @param {OneOrMore | undefined} value @param {string} placeholder @returns {[HTMLElement, () => OneOrMore]} */
function words(value, placeholder) {
  const text = value?.length === 0 ? "[]" : [value ?? []].flat().join(", ");
  const input = html("input", { value: text, placeholder, spellcheck: false });
  function read() {
    const found = input.value.match(/[^\s,"'[\]]+/g) ?? [];
    return found.length === 1 ? found.join() : input.value.trim() ? found : null;
  }
  return [input, read];
}

/** @param {Form} form */
export function designView({ flaws, roles, settings }) {
  const names = flaws.map(({ name }) => name);
  const chosen = editable("flaw", "Add a flaw", settings.flaws, names[0], (name) => {
    const select = menu(names, name);
    select.ariaLabel = "Flaw";
    select.dataset.key = "";
    return [[select, hint(select, () => flaws[select.selectedIndex].rule)], () => select.value];
  });

  const rules = editable("rules", "Add a rule", settings.rules, { role: roles[1].role }, (rule) => {
    const role = menu(
      roles.map((words) => words.role),
      rule.role,
    );
    const [state, readState] = words(rule.state, "any");
    const [input, readInput] = words(rule.input, "");
    const [outcome, readOutcome] = words(rule.outcome, "any");
    const [as, readAs] = words(rule.as, "itself; [] ignores it");
    const sends = html("input", { type: "checkbox", checked: rule.sends !== false });
    const fields = Object.entries({ role, state, input, outcome, as, sends }).map(([key, it]) => field(key, it));
    const valid = hint(role, () => {
      const { states, inputs } = roles[role.selectedIndex];
      return `States: ${states.join(", ")}. Inputs: ${inputs.join(", ")}.`;
    });
    const read = () => ({
      role: role.value,
      state: readState(),
      input: readInput(),
      outcome: readOutcome(),
      as: readAs(),
      sends: sends.checked && null,
    });
    return [[...fields, valid], read];
  });

  const example = settings.protocol === "replication" ? EXAMPLES.replication : EXAMPLES.reservation;
  const invariants = editable(
    "invariants",
    "Add an invariant",
    settings.invariants,
    { name: "mine", holds: example },
    (it) => {
      const [name, about] = [it.name, it.about ?? ""].map((value) => html("input", { value }));
      const holds = html("textarea", { rows: 2, spellcheck: false }, it.holds);
      const fields = Object.entries({ name, about, holds }).map(([key, control]) => field(key, control));
      return [fields, () => ({ name: name.value.trim(), about: about.value.trim() || null, holds: holds.value })];
    },
  );

  const parts = [chosen, rules, invariants];
  const adders = html("p", { class: "adders" }, ...parts.map(({ adder }) => adder));
  return {
    element: html(
      "section",
      { class: "design" },
      html("h2", {}, "Your design"),
      ...parts.map(({ list }) => list),
      adders,
    ),
    read: () => ({ flaws: chosen.read(), rules: rules.read(), invariants: invariants.read() }),
  };
}
