// One state of a run: how the properties stand, what is stored, what is in flight, and what can happen next.

import { html, prose, tags } from "#dom";
import { link } from "#place";
import { live } from "#source";

/** @param {Frame} frame @param {Claim[]} claims @param {Claim} [doomed] Whose goal is known to be out of reach. */
function standings({ properties }, claims, doomed) {
  /** A liveness goal that is only not met yet is no violation. @param {Standing} standing */
  const isBroken = ({ name, kind, holds }) => !holds && (kind === "safety" || name === doomed?.name);
  const chips = properties.map((standing) => {
    const { name, holds } = standing;
    const look = holds ? "holds" : isBroken(standing) ? "violated" : "pending";
    const title = claims.find((claim) => claim.name === name)?.meaning;
    return html("span", { class: `chip ${look}`, title }, name, look === "pending" && ": not yet");
  });
  const facts = properties.filter(isBroken).flatMap(({ facts }) => facts);
  return html(
    "section",
    { class: "standings" },
    html("h2", {}, "Properties here"),
    html("div", { class: "chips" }, chips),
    facts.map((fact) => html("p", { class: "warning" }, prose(fact))),
  );
}

/** @param {Table} table @param {Table} before */
function tableView({ title, columns, rows }, before) {
  /** @param {string[]} row */
  function changes(row) {
    const old = before.rows.find(([key]) => key === row[0]);
    const cells = row.map((cell, column) => {
      if (old?.[column] === cell) return html("td", {}, cell);
      return html("td", { class: "changed" }, old?.[column] && html("del", {}, old[column]), cell);
    });
    return html("tr", {}, cells);
  }
  const removed = before.rows
    .filter(([old]) => !rows.some(([key]) => key === old))
    .map((row) => html("tr", {}, ...row.map((cell) => html("td", { class: "changed" }, html("del", {}, cell)))));
  const body = [...rows.map(changes), ...removed];
  return html(
    "table",
    {},
    html("caption", {}, title, body.length === 0 && html("small", {}, " empty")),
    body.length > 0 && html("thead", {}, html("tr", {}, ...columns.map((column) => html("th", {}, column)))),
    html("tbody", {}, body),
  );
}

/** @param {Lane[]} lanes @param {Frame} frame @param {Frame} before */
function flights(lanes, { in_flight }, before) {
  const items = in_flight.map(({ message, from, to, label, delivered }) =>
    html(
      "li",
      { class: before.in_flight.some((old) => old.message === message) ? undefined : "changed" },
      label,
      html("small", {}, ` ${lanes[from].name} → ${lanes[to].name}${delivered ? ", can arrive again" : ""}`),
    ),
  );
  const heading = html("h2", {}, "In flight ", items.length === 0 && html("small", {}, "nothing"));
  return html("section", { class: "flights" }, heading, html("ul", {}, items));
}

/** @param {Scenario} scenario @param {Run} run @param {number} step @param {Story} story */
export function stateView({ claims }, { lanes, frames }, step, { broken, doomedAfter }) {
  const [frame, before] = [frames[step], frames[Math.max(step - 1, 0)]];
  const tables = frame.tables.map((table, index) => tableView(table, before.tables[index]));
  return [
    standings(frame, claims, step >= (doomedAfter ?? frames.length - 1) ? broken : undefined),
    html(
      "section",
      {},
      html("h2", {}, "Stored ", html("small", { class: "changed" }, "changed by this step")),
      html("div", { class: "tables" }, tables),
    ),
    flights(lanes, frame, before),
  ];
}

/** @param {Scenario} scenario @param {Run} run @param {number[]} path @param {number} step */
export function choicesView({ id }, { choices }, path, step) {
  /** @param {Choice} choice */
  const rank = ({ index, breaks, changes }) => (index === path[step] ? 0 : breaks.length > 0 ? 1 : changes ? 2 : 3);
  const items = choices[step]
    .toSorted((a, b) => rank(a) - rank(b))
    .map((choice) => {
      const onPath = choice.index === path[step];
      const onward = onPath ? path : [...path.slice(0, step), choice.index];
      const href = live || onPath ? link({ scenario: id, path: onward, step: step + 1 }) : undefined;
      const entry = html(
        href ? "a" : "span",
        { href, class: onPath ? "choice taken" : "choice other" },
        prose(choice.sentence),
        " ",
        tags(choice),
        choice.breaks.map((name) => html("span", { class: "tag breaks" }, `breaks ${name}`)),
        !choice.changes && html("span", { class: "tag" }, "changes nothing"),
        onPath && html("span", { class: "tag next" }, "next in this run"),
      );
      return html("li", {}, entry);
    });
  let hint = live ? "pick any to branch off" : "to branch off, use `lockstep explore`";
  if (items.length === 0) hint = "nothing";
  return [html("h2", {}, "Can happen next ", html("small", {}, prose(hint))), html("ul", {}, items)];
}
