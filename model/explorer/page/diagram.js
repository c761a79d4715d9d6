// A run as numbered sentences, each beside its part of the sequence diagram.

import { html, prose, svg, tags } from "#dom";
import { draw, stack } from "#drawing";

/** What a run that the check found comes to. @param {Story} story @param {Frame[]} frames */
function ending({ broken, loopStart, shows }, frames) {
  if (shows) return html("p", { class: "ending witness" }, prose(`So this can happen: ${shows}.`));
  if (!broken) return null;
  const last = frames.length - 1;
  const facts = frames[last].properties.find(({ name }) => name === broken.name)?.facts ?? [];
  let how = "";
  if (typeof loopStart === "number") how = `The run goes back to step ${loopStart + 1}, and repeats without end. `;
  else if (broken.kind === "liveness") how = "A dead end: nothing more can happen. ";
  return html(
    "p",
    { class: "ending" },
    how,
    html("strong", {}, prose(`\`${broken.name}\` is broken: `)),
    prose(`${facts.join("; ")}.`),
  );
}

/** What begins with the step after `taken` steps. @param {Story} story @param {number} taken */
function turningPoint({ broken, doomedAfter, loopStart }, taken) {
  const remarks = [
    doomedAfter === taken && `From here on, no run reaches the goal of \`${broken?.name}\`.`,
    loopStart === taken && "The loop starts here.",
  ].filter(Boolean);
  return remarks.length > 0 && html("p", { class: "turning-point" }, prose(remarks.join(" ")));
}

/**
 * @param {Run} run @param {Story} story @param {HTMLElement} corner Stands above the sentences.
 * @param {(step: number) => void} go
 */
export function diagramView({ lanes, frames }, story, corner, go) {
  const { rows, heights } = stack(frames);
  const steps = frames.map((frame, step) => {
    const element = html(
      "div",
      { class: "step", style: `min-height: ${heights[step]}px` },
      html("span", { class: "number" }, String(step)),
      html("p", {}, prose(frame.sentence), " ", tags(frame)),
    );
    element.classList.toggle("flawed", frame.flawed);
    element.classList.toggle("looping", step > (story.loopStart ?? Infinity));
    element.addEventListener("click", () => go(step));
    return element;
  });
  const canvas = svg("svg", { role: "img", "aria-label": "Sequence diagram of the numbered steps" });
  const items = steps.map((element, step) => html("li", {}, element, turningPoint(story, step)));
  const body = html("div", { class: "steps" }, html("ol", {}, items), canvas);
  const heads = lanes.map(({ name, kind }) => html("div", {}, html("span", { class: `lane ${kind}` }, name)));
  const element = html(
    "section",
    { class: "diagram", style: `--lanes: ${lanes.length}`, "aria-label": "Run" },
    html("div", { class: "lanes" }, corner, heads),
    body,
    ending(story, frames),
  );

  let current = 0;
  /** @type {SVGElement[][]} */
  let groups = [];
  function highlight() {
    steps.forEach((row, step) => {
      row.classList.toggle("ahead", step > current);
      row.ariaCurrent = step === current ? "step" : null;
    });
    rows.forEach(({ step }, index) => {
      for (const { classList } of groups[index] ?? []) {
        classList.toggle("ahead", step > current);
        classList.toggle("on-current", step === current);
        classList.toggle("on-flawed", frames[step].flawed);
      }
    });
  }
  // The browser wraps the sentences, and the drawing follows their heights.
  new ResizeObserver(() => {
    if (!body.isConnected) return;
    const tops = steps.map((row, step) => row.offsetTop + (row.offsetHeight - heights[step]) / 2);
    groups = draw(canvas, lanes, rows, tops);
    highlight();
  }).observe(body);

  /** @param {number} step @param {boolean} reveal Whether to scroll to it. */
  function show(step, reveal) {
    current = step;
    highlight();
    if (!reveal) return;
    if (step === steps.length - 1) element.scrollTop = element.scrollHeight;
    else steps[step].scrollIntoView({ block: "nearest" });
  }
  return { element, show };
}
