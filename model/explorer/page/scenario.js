// A scenario's page: the verdict, one run, and the state at one of its steps.

import { diagramView } from "#diagram";
import { button, html } from "#dom";
import { legend } from "#glyphs";
import { link } from "#place";
import { choicesView, stateView } from "#state";
import { banner } from "#verdict";

/** The runs that the check found, the main counterexample first. @param {Scenario} scenario @returns {Story[]} */
export function stories({ report }) {
  const main = report?.counterexample;
  const counterexamples = (report?.properties ?? []).flatMap((broken) => {
    const story = { title: `Counterexample to ${broken.name}`, broken, loopStart: broken.loop_start };
    if (broken.name !== main?.property) return broken.path ? { ...story, path: broken.path } : [];
    return { ...story, path: main.path, loopStart: main.loop_start, doomedAfter: main.doomed_after };
  });
  const witnesses = (report?.witnesses ?? []).flatMap(({ name, meaning, path }) =>
    path ? { title: `Witness: ${name}`, path, shows: meaning } : [],
  );
  /** @param {Story} story */
  const isMain = (story) => Number(story.broken?.name === main?.property);
  return [...counterexamples.toSorted((a, b) => isMain(b) - isMain(a)), ...witnesses];
}

/** @param {Scenario} scenario @param {Story[]} found @param {Story} shown */
function picker({ id }, found, shown) {
  const offered = found.includes(shown) ? found : [shown, ...found];
  const options = offered.map((story) => html("option", { selected: story === shown }, story.title));
  const select = html("select", { "aria-label": "Run to show" }, options);
  select.addEventListener("change", () => {
    location.hash = link({ scenario: id, path: offered[select.selectedIndex].path });
  });
  return html("div", { class: "corner" }, select);
}

/** @param {Scenario} scenario @param {number[]} path @param {Run} run @param {(step: number) => void} onStep */
export function scenarioView(scenario, path, run, onStep) {
  const found = stories(scenario);
  const story = found.find((known) => known.path.join() === path.join()) ?? { title: "Your own run", path };
  const diagram = diagramView(run, story, picker(scenario, found, story), go);
  let current = 0;
  let verdict = banner(scenario);
  const position = html("strong", { "aria-live": "polite" });
  const back = button("←", () => go(current - 1), { "aria-label": "Back", title: "Back (left arrow key)" });
  const forward = button("→", () => go(current + 1), { "aria-label": "Forward", title: "Forward (right arrow key)" });
  const state = html("div", { class: "state" });
  const choices = html("section", { class: "choices" });
  const stepper = html("div", { class: "stepper" }, position, html("small", {}, "arrow keys"), back, forward);
  const element = html(
    "main",
    { class: "scenario" },
    verdict,
    diagram.element,
    legend(),
    html("aside", { "aria-label": "State" }, stepper, state, choices),
  );

  /** @param {number} step @param {boolean} reveal Whether to scroll the diagram to it. */
  function show(step, reveal) {
    current = Math.max(0, Math.min(step, path.length));
    position.textContent = current ? `After step ${current} of ${path.length}` : "At the start";
    back.disabled = current === 0;
    forward.disabled = current === path.length;
    state.replaceChildren(...stateView(scenario, run, current, story));
    choices.replaceChildren(...choicesView(scenario, run, path, current));
    diagram.show(current, reveal);
    onStep(current);
  }

  /** @param {number} step */
  function go(step) {
    show(step, true);
    // Stepping is no navigation: the browser's Back returns to the run before this one.
    history.replaceState(null, "", link({ scenario: scenario.id, path, step: current }));
  }

  /** @param {KeyboardEvent} event */
  function press(event) {
    if (event.altKey || event.ctrlKey || event.metaKey || event.target instanceof HTMLSelectElement) return;
    const [earlier, later] = [current - 1, current + 1];
    const steps = { ArrowLeft: earlier, ArrowUp: earlier, ArrowRight: later, ArrowDown: later, Home: 0, End: Infinity };
    const step = new Map(Object.entries(steps)).get(event.key);
    if (step === undefined) return;
    event.preventDefault();
    go(step);
  }

  /** Shows a running check's progress, and leaves its Stop button in place. @param {Scenario} latest */
  function update(latest) {
    const fresh = banner(latest);
    if (fresh.firstChild?.isEqualNode(verdict.firstChild)) {
      verdict.lastChild?.replaceWith(fresh.lastChild ?? "");
    } else {
      verdict.replaceWith(fresh);
      verdict = fresh;
    }
  }
  return { element, show, press, update };
}
