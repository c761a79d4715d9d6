// What has really happened to an order or a key, laid out as a counterexample is.

import { diagramView } from "#diagram";
import { html } from "#dom";
import { legend } from "#glyphs";

/** @param {Incident} incident */
export function incidentView({ state, tone, headline, facts, gaps, caveat, lanes, steps }) {
  const diagram = diagramView(
    { lanes, frames: steps },
    {
      corner: html("h2", {}, "What happened"),
      first: 1,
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
      gaps.map((gap) => html("p", { class: "warning" }, gap)),
    ),
    diagram.element,
    legend(["message", "under way", "no effect", "database", "timer"]),
    html("aside", {}, html("h2", {}, "Stored"), html("dl", {}, terms), html("small", {}, caveat)),
  );
}
