// The diagram's symbols. Each kind of event differs in shape as well as in colour.

import { html, svg } from "#dom";

/** @param {string} d */
export const line = (d) => svg("path", { class: "line", d });

/** An arrowhead with its tip at the point. @param {number} x @param {number} y @param {number} direction */
export const head = (x, y, direction) => svg("path", { class: "solid", d: `M${x} ${y}l${-7 * direction} -3.5v7z` });

/** @param {number} x @param {number} y */
export const cross = (x, y) => svg("path", { class: "stroke bold", d: `M${x - 4} ${y - 4}l8 8m0 -8l-8 8` });

/** The end of a message that has not arrived. @param {number} x @param {number} y */
export const ring = (x, y) => svg("circle", { class: "ring", cx: x, cy: y, r: 3 });

/** The end of a message that is followed no further. @param {number} x @param {number} y */
export const bar = (x, y) => svg("path", { class: "stroke bold", d: `M${x - 4} ${y}h8` });

const ICONS = {
  timer: svg("path", { class: "stroke", d: "M0 -4V0l3 2" }),
  crash: svg("path", { class: "solid", d: "M1.5 -5.5l-5 6.5h3l-1 4.5l5 -6.5h-3z" }),
  restart: svg("path", { class: "solid", d: "M-2 -4l6 4l-6 4z" }),
};

/** @param {Mark["kind"]} kind @param {number} x @param {number} y */
export function icon(kind, x, y) {
  if (kind === "note") return svg("circle", { class: "solid", cx: x, cy: y, r: 3 });
  const face = svg("circle", { class: "ring", r: 7.5 });
  return svg("g", { transform: `translate(${x} ${y})` }, face, ICONS[kind].cloneNode());
}

/** @param {string[]} [only] The names to explain, if not all. */
export function legend(only) {
  /** @type {[string, string, SVGElement[]][]} */
  const entries = [
    ["message", "message", [line("M0 9h20"), head(26, 9, 1)]],
    ["message", "under way", [line("M0 9h20"), ring(22, 9)]],
    ["late", "late", [line("M0 9h20"), head(26, 9, 1)]],
    ["repeated", "repeated", [line("M0 9h14"), head(26, 9, 1), head(20, 9, 1)]],
    ["lost", "lost", [line("M0 9h16"), cross(21, 9)]],
    ["prune", "no effect", [line("M17 1v12"), bar(17, 13)]],
    ["write", "database", [line("M0 9h20"), head(26, 9, 1)]],
    ["timer", "timer", [icon("timer", 17, 9)]],
    ["crash", "crash", [icon("crash", 17, 9)]],
    ["restart", "start", [icon("restart", 17, 9)]],
  ];
  const wanted = entries.filter(([, name]) => only?.includes(name) ?? true);
  const items = wanted.map(([look, name, shapes]) =>
    html("li", {}, svg("svg", { class: look, width: 27, height: 18, "aria-hidden": "true" }, shapes), name),
  );
  return html("ul", { class: "legend", "aria-label": "Legend" }, items);
}
