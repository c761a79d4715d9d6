// One state of a run: how the properties stand, what is in flight, and what is stored.

import { html, meanings, prose } from "#dom";
import { broken } from "#story";

/** @param {Frame} frame @param {Claim[]} claims @param {Standing[]} violated */
function standings({ properties }, claims, violated) {
  const chips = properties.map(({ name, holds }) => {
    const look = holds ? "holds" : violated.some((other) => other.name === name) ? "violated" : "pending";
    const title = claims.find((claim) => claim.name === name)?.meaning;
    return html("span", { class: `chip ${look}`, title }, name, look === "pending" && ": not yet");
  });
  const facts = violated.flatMap(({ facts }) => facts).map((fact) => html("p", { class: "warning" }, prose(fact)));
  return [html("div", { class: "chips" }, chips), ...facts];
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

/** @param {Lane[]} lanes @param {Frame} frame */
function flights(lanes, { in_flight, events }) {
  const arrows = events.filter((event) => event.type === "arrow");
  /** @param {{ message: number | null, from: number, to: number, label: string }} flight @param {string} note @param {string} [look] */
  const item = ({ message, from, to, label }, note, look) =>
    html(
      "li",
      { class: look, "data-message": message ?? undefined },
      label,
      html("small", {}, ` ${lanes[from].name} → ${lanes[to].name}${note}`),
    );
  const underWay = in_flight
    .filter(({ delivered }) => !delivered)
    .map((flight) => {
      const isNew = arrows.some(({ kind, message }) => kind === "send" && message === flight.message);
      return item(flight, flight.copies > 1 ? `, sent ${flight.copies} times` : "", isNew ? "changed" : undefined);
    });
  const pruned = arrows
    .filter(({ kind }) => kind === "prune")
    .map((arrow) => item(arrow, ", can change nothing, so it is followed no further", "pruned changed"));
  const repeats = in_flight
    .filter(({ delivered }) => delivered)
    .map((flight) => item(flight, ", can arrive again", "again"));
  const items = [...underWay, ...pruned, ...repeats];
  return [html("h2", {}, "In flight ", items.length === 0 && html("small", {}, "nothing")), html("ul", {}, items)];
}

/** Scrolls a pane to what the step has changed in it. @param {HTMLElement} pane */
function revealChanges(pane) {
  const changed = [...pane.querySelectorAll("td.changed, li.changed")].map((cell) => cell.closest("table") ?? cell);
  const view = pane.getBoundingClientRect();
  if (changed.length === 0) return;
  const boxes = changed.map((element) => element.getBoundingClientRect());
  const below = Math.max(...boxes.map(({ bottom }) => bottom)) - view.bottom;
  const above = Math.min(...boxes.map(({ top }) => top)) - view.top;
  pane.scrollTop += Math.min(Math.max(below, 0), above);
}

/** @param {Scenario} scenario @param {Story} story @param {Run} run */
export function stateView({ claims }, story, run) {
  const properties = html("div", {});
  const tables = html("div", { class: "tables" });
  const network = html("section", { class: "flights" });
  const stored = html("h2", {}, "Stored ", html("small", { class: "changed" }, "changed by this step"));
  const state = html("section", { class: "stored" }, stored, tables);
  const heading = [html("h2", {}, "Properties here"), meanings("what they mean", claims)];
  // The headings stay in place, and what is below them scrolls.
  const reveal = () => [tables, ...network.querySelectorAll("ul")].forEach(revealChanges);
  // The panes have no size until they are on the page.
  new ResizeObserver(reveal).observe(state);

  /** @param {number} step */
  function show(step) {
    const [frame, before] = [run.frames[step], run.frames[Math.max(step - 1, 0)]];
    properties.replaceChildren(...standings(frame, claims, broken(run, story, step)));
    network.replaceChildren(...flights(run.lanes, frame));
    tables.replaceChildren(...frame.tables.map((table, index) => tableView(table, before.tables[index])));
    reveal();
  }
  return { elements: [html("section", { class: "standings" }, heading, properties), network, state], show };
}
