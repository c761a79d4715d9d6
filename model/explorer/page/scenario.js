// A scenario's page: the verdict, one run, and the state at one of its steps.

import { choicesView } from "#choices";
import { diagramView } from "#diagram";
import { button, html, keepingFocus, prose, sentence } from "#dom";
import { legend } from "#glyphs";
import { runLink } from "#place";
import { stateView } from "#state";
import { breaches, isDeadEnd, outOfReach, stories } from "#story";
import { terms } from "#terms";
import { banner } from "#verdict";

/** @param {Scenario} scenario @param {Story} shown */
function picker(scenario, shown) {
  const found = stories(scenario);
  const offered = found.some(({ title }) => title === shown.title) ? found : [shown, ...found];
  const options = offered.map(({ title }) => html("option", { selected: title === shown.title }, title));
  const select = html("select", { "aria-label": "Run to show", "data-focus": "run" }, options);
  select.addEventListener("change", () => {
    location.hash = runLink(scenario, offered[select.selectedIndex]);
  });
  return select;
}

/** What a run comes to. @param {Run} run @param {Story} story */
function endings(run, story) {
  const last = story.path.length;
  const [first] = breaches(run, story);
  let how = "";
  if (typeof story.loopStart === "number") {
    how = `The run goes back to step ${story.loopStart + 1}, and repeats without end. `;
  } else if (first?.kind === "liveness" && first.step === last && isDeadEnd(run, last)) {
    how = `A dead end: ${run.choices[last].length > 0 ? "only a fault" : "nothing more"} can happen. `;
  }
  const tense = first?.step === last ? "is broken" : `was broken after step ${first?.step}`;
  const name = first && html("strong", {}, prose(`\`${first.name}\` ${tense}: `));
  return [
    story.shows && html("p", { class: "ending witness" }, prose(`So this can happen: ${story.shows}.`)),
    first && html("p", { class: "ending" }, how, name, prose(`${first.facts.join("; ")}.`)),
  ];
}

/** What begins with the step after `taken` steps. @param {Run} run @param {Story} story @param {number} taken */
function turningPoint({ doomed, frames }, { loopStart }, taken) {
  const goal = frames[taken].properties.find(({ kind }) => kind === "liveness")?.name ?? "";
  const remarks = [
    doomed[taken] && !doomed[taken - 1] && sentence(outOfReach(goal)),
    loopStart === taken && "The loop starts here.",
  ].filter(Boolean);
  return remarks.length > 0 && html("p", { class: "turning-point" }, prose(remarks.join(" ")));
}

/** @param {Scenario} scenario @param {Story} story @param {Run} run @param {boolean} isEdited @param {(step: number) => void} onStep */
export function scenarioView(scenario, story, run, isEdited, onStep) {
  const last = story.path.length;
  const diagram = diagramView(run, {
    corner: picker(scenario, story),
    endings: [terms(run), ...endings(run, story)],
    after: (step) => turningPoint(run, story, step),
    loopStart: story.loopStart,
    go,
  });
  let current = 0;
  let verdict = banner(scenario, story, run, isEdited);
  const position = html("strong", { "aria-live": "polite" });
  const back = button("←", () => go(current - 1), { "aria-label": "Back", title: "Back (left arrow key)" });
  const forward = button("→", () => go(current + 1), { "aria-label": "Forward", title: "Forward (right arrow key)" });
  const state = stateView(scenario, story, run);
  const choices = choicesView(scenario, story, run);
  const stepper = html("div", { class: "stepper" }, position, html("small", {}, "arrow keys"), back, forward);
  const element = html(
    "main",
    { class: "scenario" },
    verdict,
    diagram.element,
    legend(),
    html("aside", { "aria-label": "State" }, stepper, state.elements, choices.element),
  );

  /** @param {number} step */
  function show(step) {
    current = Math.max(0, Math.min(step, last));
    position.textContent = current ? `After step ${current} of ${last}` : "At the start";
    // A button that is really disabled would lose the focus.
    back.ariaDisabled = String(current === 0);
    forward.ariaDisabled = String(current === last);
    choices.show(current);
    state.show(current);
    diagram.show(current);
    onStep(current);
  }

  /** @param {number} step */
  function go(step) {
    show(step);
    // Stepping is no navigation: the browser's Back returns to the run before this one.
    history.replaceState(null, "", runLink(scenario, story, current));
  }

  /** @param {KeyboardEvent} event */
  function press(event) {
    const isTyping = event.target instanceof Element && event.target.closest("select, input, dialog");
    if (event.altKey || event.ctrlKey || event.metaKey || isTyping) return;
    const [earlier, later] = [current - 1, current + 1];
    const steps = { ArrowLeft: earlier, ArrowUp: earlier, ArrowRight: later, ArrowDown: later, Home: 0, End: last };
    const step = new Map(Object.entries(steps)).get(event.key);
    if (step === undefined) return;
    event.preventDefault();
    go(step);
  }

  /** Shows a running check's progress, and leaves its Stop button in place. @param {Scenario} latest */
  function update(latest) {
    const fresh = banner(latest, story, run, isEdited);
    if (fresh.isEqualNode(verdict)) return;
    if (fresh.firstChild?.isEqualNode(verdict.firstChild)) {
      verdict.lastChild?.replaceWith(fresh.lastChild ?? "");
    } else {
      keepingFocus(() => verdict.replaceWith(fresh));
      verdict = fresh;
    }
  }
  return { element, show, press, update };
}
