// What has really happened to an order or a key, laid out as a counterexample is.

import { diagramView } from "#diagram";
import { html } from "#dom";
import { legend } from "#glyphs";

/** @param {Incident} incident @param {number} [scrolled] How far down its diagram the reader is. */
export function incidentView({ state, tone, headline, facts, gaps, notes, advice, caveat, lanes, steps }, scrolled) {
  const diagram = diagramView(
    { lanes, frames: steps },
    {
      corner: html("h2", {}, "What happened"),
      first: 1,
      scrolled,
      // A user's backticks are not ours to set as code.
      typeset: (text) => [text],
    },
  );
  diagram.show(steps.length - 1);
  const badge = html("span", { class: `badge ${tone}` }, state);
  const terms = facts.flatMap(([name, value]) => [html("dt", {}, name), html("dd", {}, value)]);
  return html(
    "main",
    { class: "scenario incident" },
    html(
      "section",
      { class: "verdict" },
      html("h1", {}, badge, " ", headline),
      advice && html("p", { class: "advice" }, advice),
      gaps.map((gap) => html("p", { class: "warning" }, gap)),
      notes.map((note) => html("p", { class: "note" }, note)),
    ),
    diagram.element,
    legend(["message", "under way", "no effect", "database", "timer"]),
    html("aside", {}, html("h2", {}, "Stored"), html("dl", {}, terms), html("small", {}, caveat)),
  );
}
