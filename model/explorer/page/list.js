// The list of scenarios.

import { html, meanings, prose } from "#dom";
import { link, runLink } from "#place";
import { extent, findings, surprise, verdictBadge } from "#verdict";

const OWN_GROUPS = { yours: "your scenarios", "what-if": "what if" };

/** Where the reader left the list: the row that was followed, and how far down the window it was. */
let left = { id: "", top: 0 };

/** @param {Scenario} scenario */
function witnesses(scenario) {
  const { report } = scenario;
  return (report?.witnesses ?? scenario.witnesses).map(({ name, meaning, path }) => {
    const href = path && runLink(scenario, { path, witness: name });
    if (href) return html("a", { class: "chip reached", href, title: meaning }, name);
    const [look, why] = report?.exhausted ? ["unreached", "No run reaches it"] : ["unknown", "Not seen yet"];
    return html("span", { class: `chip ${look}`, title: `${why}: ${meaning}` }, name);
  });
}

/** @param {Scenario} scenario */
function row(scenario) {
  const { id, about, bounds, deep, flaw, origin, report } = scenario;
  const warning = surprise(scenario);
  const element = html(
    "tr",
    { "data-id": id },
    html(
      "td",
      {},
      html("a", { class: "name", href: link({ scenario: id }) }, id),
      deep && html("span", { class: "tag" }, "takes minutes"),
      flaw && origin !== "built-in" && html("span", { class: "tag flaw" }, flaw.name),
      html("p", {}, prose(about)),
    ),
    html(
      "td",
      {},
      verdictBadge(scenario),
      report?.ok && report.expect && html("small", {}, " as expected"),
      html("p", {}, extent(scenario)),
      warning && html("p", { class: "warning" }, prose(warning)),
    ),
    html("td", {}, html("p", {}, bounds)),
    html("td", {}, html("div", { class: "chips" }, findings(scenario))),
    html("td", {}, html("div", { class: "chips" }, witnesses(scenario))),
  );
  element.addEventListener("click", () => {
    left = { id, top: element.getBoundingClientRect().top };
  });
  return element;
}

/** @param {Scenario} scenario */
const group = ({ origin, protocol, flaw }) =>
  origin === "built-in" ? `${protocol}${flaw ? ", with one rule made wrong" : ""}` : OWN_GROUPS[origin];

/** @param {Scenario[]} scenarios @param {Map<string, HTMLElement>} rows */
function tables(scenarios, rows) {
  const headings = ["Scenario", "Verdict", "Bounds", "Properties", "Witnesses"];
  /** @param {Scenario} scenario */
  const rank = ({ origin, protocol, flaw }) =>
    `${["yours", "what-if", "built-in"].indexOf(origin)}${+!!flaw}${protocol}`;
  const sorted = scenarios.toSorted((a, b) => rank(a).localeCompare(rank(b)));
  return [...new Set(sorted.map(group))].flatMap((title) => {
    const own = scenarios.filter((scenario) => group(scenario) === title);
    const terms = own.flatMap(({ claims, witnesses }) => [...claims, ...witnesses]);
    const body = own.map(({ id }) => rows.get(id));
    return [
      html("h2", {}, title),
      meanings("What these properties and witnesses mean", terms),
      html(
        "table",
        {},
        html("thead", {}, html("tr", {}, ...headings.map((heading) => html("th", {}, heading)))),
        html("tbody", {}, body),
      ),
    ];
  });
}

/** @param {Catalogue} first */
export function listView(first) {
  /** @type {Map<string, HTMLElement>} */
  let rows = new Map();
  const example = first.scenarios.find(({ id }) => id === "timer-releases");
  const warning = html("p", { class: "warning", role: "status" });
  const groups = html("div", {});
  const element = html(
    "main",
    { class: "list catalogue" },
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
    warning,
    groups,
  );

  /** Leaves unchanged rows alone, and so the focus and the selection in them. @param {Catalogue} latest */
  function update({ scenarios, problem }) {
    warning.replaceChildren(...prose(problem ? `Your scenarios cannot be read. ${problem}` : ""));
    const fresh = new Map(scenarios.map((scenario) => [scenario.id, row(scenario)]));
    if (JSON.stringify([...fresh.keys()]) !== JSON.stringify([...rows.keys()])) {
      rows = fresh;
      groups.replaceChildren(...tables(scenarios, rows));
    }
    for (const [id, latest] of fresh) {
      if (latest.isEqualNode(rows.get(id) ?? null)) continue;
      rows.get(id)?.replaceWith(latest);
      rows.set(id, latest);
    }
  }

  /** Goes back to where the reader left the list. */
  function restore() {
    const followed = rows.get(left.id);
    if (!followed) return;
    element.scrollTop = followed.getBoundingClientRect().top - left.top;
    followed.querySelector("a")?.focus({ preventScroll: true });
  }
  update(first);
  return { element, update, restore };
}
