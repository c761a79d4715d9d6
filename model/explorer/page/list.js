// The list of scenarios. It opens on a few, and only what it shows is checked.

import { count, html, meanings, prose } from "#dom";
import { link, runLink } from "#place";
import { extent, findings, surprise, verdictBadge } from "#verdict";

const OWN_GROUPS = { yours: "your scenarios", "what-if": "what if" };
const START = "to start with";
const OPEN = [...Object.values(OWN_GROUPS), START];
const FIRST = ["timer-releases", "anonymous-holds", "no-outbox", "no-version-check", "reservation", "replication"];

/** Where the reader left the list: the row that was followed, and how far down the window it was. */
let left = { id: "", top: 0 };
let filter = "";
/** The groups that the reader has opened or closed. @type {Map<string, boolean>} */
const unfolded = new Map();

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
    { "data-id": id, hidden: !fitsFilter(scenario) },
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

/** @param {Scenario} scenario @param {boolean} isLong Whether the list needs a short one before it. */
function group({ id, origin, protocol, flaw }, isLong) {
  if (origin !== "built-in") return OWN_GROUPS[origin];
  return isLong && FIRST.includes(id) ? START : `${protocol}${flaw ? ", with one rule made wrong" : ""}`;
}

/** @param {Scenario} scenario */
function fitsFilter({ id, about, protocol, bounds, flaw, report }) {
  const text = [id, about, protocol, bounds, flaw?.name, report?.counterexample?.property].join(" ").toLowerCase();
  return filter.split(/\s+/).every((word) => text.includes(word.toLowerCase()));
}

/** @param {Scenario[]} scenarios */
function totals(scenarios) {
  /** @param {Scenario} scenario */
  function result({ report }) {
    if (!report || report.verdict === "incomplete") return "without a verdict yet";
    if (report.verdict === "holds") return "without a violation";
    return report.ok ? "violated as expected" : "violated";
  }
  const results = scenarios.map(result);
  const parts = [...new Set(results)].toSorted().map((word) => `${results.filter((it) => it === word).length} ${word}`);
  return [count(scenarios.length, "scenario"), parts.join(", ")].filter(Boolean).join(": ");
}

/** @param {string} title @param {Scenario[]} scenarios @param {(HTMLElement | undefined)[]} rows */
function section(title, scenarios, rows) {
  const headings = ["Scenario", "Verdict", "Bounds", "Properties", "Witnesses"];
  const terms = scenarios.flatMap(({ claims, witnesses }) => [...claims, ...witnesses]);
  const summary = html("summary", {}, html("h2", {}, title), " ", html("small", {}));
  summary.addEventListener("click", (event) => {
    event.preventDefault();
    unfolded.set(title, !element.open);
    dispatchEvent(new Event("checking"));
  });
  const element = html(
    "details",
    { class: "group" },
    summary,
    html(
      "table",
      {},
      html("thead", {}, html("tr", {}, ...headings.map((heading) => html("th", {}, heading)))),
      html("tbody", {}, rows),
    ),
    meanings("What these properties and witnesses mean", terms),
  );
  return element;
}

/** @param {Catalogue} first */
export function listView(first) {
  /** @type {Map<string, HTMLElement>} */
  let rows = new Map();
  /** @type {Map<string, HTMLDetailsElement>} */
  let sections = new Map();
  const isLong = first.scenarios.length > 2 * FIRST.length;
  const warning = html("p", { class: "warning", role: "status" });
  const search = html("input", { type: "search", value: filter, placeholder: "Filter", "aria-label": "Filter" });
  const overall = html("small", { class: "totals", "aria-live": "polite" });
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
      "A question mark means that no search has settled it.",
    ),
    html("search", {}, search, overall),
    warning,
    groups,
  );
  search.addEventListener("input", () => {
    filter = search.value.trim();
    unfolded.clear();
    dispatchEvent(new Event("checking"));
  });

  /** @param {string} title */
  const isOpen = (title) => unfolded.get(title) ?? (filter !== "" || !isLong || OPEN.includes(title));
  /** @param {Scenario} scenario */
  const shows = (scenario) => isOpen(group(scenario, isLong)) && fitsFilter(scenario);

  /** Leaves unchanged rows alone, and so the focus and the selection in them. @param {Catalogue} latest */
  function update({ scenarios, problem }) {
    warning.replaceChildren(...prose(problem ? `Your scenarios cannot be read. ${problem}` : ""));
    const fresh = new Map(scenarios.map((scenario) => [scenario.id, row(scenario)]));
    /** @param {string} title */
    const members = (title) => scenarios.filter((scenario) => group(scenario, isLong) === title);
    if (JSON.stringify([...fresh.keys()]) !== JSON.stringify([...rows.keys()])) {
      rows = fresh;
      const titles = new Set([...OPEN, ...scenarios.map((scenario) => group(scenario, isLong)).toSorted()]);
      sections = new Map();
      for (const title of titles) {
        const own = members(title).toSorted((a, b) => FIRST.indexOf(a.id) - FIRST.indexOf(b.id));
        if (own.length > 0)
          sections.set(
            title,
            section(
              title,
              own,
              own.map(({ id }) => rows.get(id)),
            ),
          );
      }
      groups.replaceChildren(...sections.values());
    }
    for (const [id, latest] of fresh) {
      if (latest.isEqualNode(rows.get(id) ?? null)) continue;
      rows.get(id)?.replaceWith(latest);
      rows.set(id, latest);
    }
    for (const [title, details] of sections) {
      const fitting = members(title).filter(fitsFilter);
      [details.open, details.hidden] = [isOpen(title), fitting.length === 0];
      details.querySelector("summary small")?.replaceChildren(totals(fitting));
    }
    overall.textContent = totals(scenarios.filter(fitsFilter));
  }

  /** Goes back to where the reader left the list. */
  function restore() {
    const followed = rows.get(left.id);
    if (!followed) return;
    element.scrollTop = followed.getBoundingClientRect().top - left.top;
    followed.querySelector("a")?.focus({ preventScroll: true });
  }
  update(first);
  return { element, update, restore, shows };
}
