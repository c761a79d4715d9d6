// A run as numbered sentences, each beside its part of the sequence diagram.

import { html, prose, svg, tags } from "#dom";
import { draw, stack } from "#drawing";

/**
 * @typedef {object} Surroundings
 * @property {Child} corner Stands above the sentences.
 * @property {Child[]} [endings] Stand below them.
 * @property {(text: string) => Child[]} [typeset]
 * @property {number} [first] The number of the first step.
 * @property {(step: number) => Child} [after] What stands between a step and the next.
 * @property {number} [scrolled] How far down the reader is, who must then be left there.
 * @property {number | null} [loopStart]
 * @property {(step: number) => void} [go] Is told of a click on a step.
 */

/** @param {{ lanes: Lane[], frames: Drawn[] }} run @param {Surroundings} surroundings */
export function diagramView({ lanes, frames }, surroundings) {
  const { corner, endings, typeset = prose, first = 0, after, scrolled, loopStart, go } = surroundings;
  const { rows, heights } = stack(frames);
  const steps = frames.map((frame, step) => {
    const element = html(
      "div",
      { class: "step", style: `min-height: ${heights[step]}px` },
      html("span", { class: "number" }, String(first + step)),
      html("p", {}, typeset(frame.sentence), " ", tags(frame), frame.when && html("time", {}, frame.when)),
    );
    element.classList.toggle("flawed", frame.flawed === true);
    element.classList.toggle("looping", step > (loopStart ?? Infinity));
    element.addEventListener("click", () => go?.(step));
    return element;
  });
  const canvas = svg("svg", { role: "img", "aria-label": "Sequence diagram of the numbered steps" });
  const items = steps.map((element, step) => html("li", {}, element, after?.(step)));
  const body = html("div", { class: "steps" }, html("ol", {}, items), canvas);
  const heads = lanes.map(({ name, kind }) => html("div", {}, html("span", { class: `lane ${kind}` }, name)));
  const element = html(
    "section",
    { class: "diagram", style: `--lanes: ${lanes.length}`, "aria-label": "Run", tabindex: 0, "data-focus": "diagram" },
    html("div", { class: "lanes" }, html("div", { class: "corner" }, corner), heads),
    body,
    endings,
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
        classList.toggle("on-flawed", frames[step].flawed === true);
      }
    });
  }
  // The browser wraps the sentences, and the drawing follows their heights.
  new ResizeObserver(() => {
    if (!body.isConnected) return;
    const tops = steps.map((row, step) => row.offsetTop + (row.offsetHeight - heights[step]) / 2);
    groups = draw(canvas, lanes, rows, tops);
    highlight();
    reveal();
  }).observe(body);

  function reveal() {
    if (scrolled !== undefined) element.scrollTop = scrolled;
    else if (current === steps.length - 1) element.scrollTop = element.scrollHeight;
    // In a narrow window the whole page scrolls, and the panel that the reader is using must stay in view.
    else if (element.scrollHeight > element.clientHeight) steps[current]?.scrollIntoView({ block: "nearest" });
  }

  /** @param {number} step */
  function show(step) {
    current = step;
    highlight();
    reveal();
  }
  return { element, show };
}
