// The list of scenarios.

import { html, prose } from "#dom";
import { link } from "#place";
import { extent, findings, surprise, verdictBadge } from "#verdict";

/** @param {Scenario} scenario */
function witnesses({ id, report, witnesses }) {
  return (report?.witnesses ?? witnesses).map(({ name, meaning, path }) => {
    if (path) return html("a", { class: "chip reached", href: link({ scenario: id, path }), title: meaning }, name);
    const [look, why] = report?.exhausted ? ["unreached", "No run reaches it"] : ["unknown", "Not seen yet"];
    return html("span", { class: `chip ${look}`, title: `${why}: ${meaning}` }, name);
  });
}

/** @param {Scenario} scenario */
function row(scenario) {
  const { id, about, bounds, deep, report } = scenario;
  const warning = surprise(scenario);
  return html(
    "tr",
    {},
    html(
      "td",
      {},
      html("a", { class: "name", href: link({ scenario: id }) }, id),
      deep && html("span", { class: "tag" }, "takes minutes"),
      html("p", {}, prose(about)),
    ),
    html("td", {}, html("p", {}, bounds)),
    html(
      "td",
      {},
      verdictBadge(scenario),
      report?.ok && report.expect && html("small", {}, " as expected"),
      html("p", {}, extent(scenario)),
      warning && html("p", { class: "warning" }, prose(warning)),
    ),
    html("td", {}, html("div", { class: "chips" }, findings(scenario))),
    html("td", {}, html("div", { class: "chips" }, witnesses(scenario))),
  );
}

/** @param {Scenario[]} scenarios */
export function listView(scenarios) {
  const rows = scenarios.map(row);
  const example = scenarios.find(({ id }) => id === "timer-releases");
  /** @param {Scenario} scenario */
  const group = ({ protocol, flaw }) => `${protocol}${flaw ? ", with one rule made wrong" : ""}`;
  const headings = ["Scenario", "Bounds", "Verdict", "Properties", "Witnesses"];
  const element = html(
    "main",
    { class: "list" },
    html("h1", {}, "Scenarios"),
    html(
      "p",
      {},
      "A check tries every order of messages, timers and crashes within a scenario's bounds. ",
      "A property must hold in all of those runs, and a witness must happen in at least one. ",
      "A question mark means that no search has settled it. ",
      example && [
        "To see a run go wrong, start with ",
        html("a", { href: link({ scenario: example.id }) }, example.id),
        ".",
      ],
    ),
    [...new Set(scenarios.map(group))].flatMap((title) => [
      html("h2", {}, title),
      html(
        "table",
        {},
        html("thead", {}, html("tr", {}, ...headings.map((heading) => html("th", {}, heading)))),
        html("tbody", {}, ...rows.filter((_, index) => group(scenarios[index]) === title)),
      ),
    ]),
  );

  /** Leaves unchanged rows alone, and so the focus and the selection in them. @param {Scenario[]} latest */
  function update(latest) {
    latest.map(row).forEach((fresh, index) => {
      if (fresh.isEqualNode(rows[index])) return;
      rows[index].replaceWith(fresh);
      rows[index] = fresh;
    });
  }
  return { element, update };
}
