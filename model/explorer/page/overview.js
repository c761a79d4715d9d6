// The console's first page: the deployment at a glance. Its text may be a user's, so none of it is set as prose.

import { html } from "#dom";
import { fragment } from "#place";

/** @param {number | null | undefined} seconds */
function span(seconds) {
  if (seconds === null || seconds === undefined) return "";
  const [size, unit] =
    seconds >= 172_800 ? [86_400, "d"] : seconds >= 7200 ? [3600, "h"] : seconds >= 120 ? [60, "min"] : [1, "s"];
  return `${Math.max(0, Math.floor(seconds / size))} ${unit}`;
}

/** @param {string} place Tells it from another link to the same order. @param {OrderRow} order */
const orderLink = (place, { id, label }) =>
  html("a", { href: fragment({ order: id }), "data-focus": `${place} ${id}` }, label);

/** @param {string} name @param {string} title @param {string} note @param {string[]} headings @param {(Child | Child[])[][]} rows */
function table(name, title, note, headings, rows) {
  const body = rows.map((cells) => html("tr", {}, ...cells.map((cell) => html("td", {}, cell))));
  const head = html("tr", {}, ...headings.map((heading) => html("th", {}, heading)));
  return html(
    "section",
    { class: name, hidden: rows.length === 0 },
    html("h2", {}, title, " ", html("small", {}, note)),
    html("table", {}, html("thead", {}, head), html("tbody", {}, body)),
  );
}

/** @param {number} shown @param {number} total */
const part = (shown, total) => `${total > shown ? `${shown} of ` : ""}${total.toLocaleString("en")}`;

/** @param {boolean} isStale */
const staleness = (isStale) => (isStale ? ", stale" : "");

/** @param {Service} service */
function card({ name, tone, state, figures, urls, stale_for }) {
  const where = urls.map((url) => url.replace(/^https?:\/\//, "")).join(", ");
  return html(
    "li",
    { class: `card ${tone}` },
    html("h3", {}, name, html("span", { class: "tag" }, state)),
    html("dl", {}, ...figures.flatMap(([role, figure]) => [html("dt", {}, role), html("dd", {}, figure)])),
    html("small", {}, where, stale_for !== null && ` · stale, last heard ${span(stale_for)} ago`),
  );
}

/** @param {Trouble} trouble */
function troubleRow({ who, what, why, seconds, record }) {
  const href = record && fragment({ collection: record.collection, key: record.key });
  const link = href && html("a", { href, "data-focus": `${who} ${what} ${href}` }, record.label);
  return [html("strong", {}, who), what, [link, link && ": ", why], span(seconds)];
}

/** @param {Diagnosis} diagnosis */
export function overview({ tone, state, headline, services, troubles, orders, holds }) {
  const orderRows = orders.rows.map((order) => [
    orderLink("order", order),
    html("span", { class: `tag ${order.tone}` }, order.state),
    html("strong", {}, order.on.join(", ")),
    order.why,
    span(order.seconds),
  ]);
  const holdRows = holds.rows.map((hold) => [
    orderLink(`hold ${hold.at}`, hold),
    `${hold.at}${staleness(hold.is_stale)}`,
    hold.holds,
    span(hold.seconds),
  ]);
  const orderCount = part(orderRows.length, orders.total) + staleness(orders.is_stale);
  const holdCount = part(holdRows.length, holds.total);
  return html(
    "main",
    { class: "list overview" },
    html("h1", {}, html("span", { class: `badge ${tone}` }, state), " ", headline),
    html("ul", { class: "cards" }, services.map(card)),
    table("troubles", "Needs attention", `${troubles.length}`, ["Who", "What", "Why", "For"], troubles.map(troubleRow)),
    table("orders", "Unfinished orders", orderCount, ["Order", "State", "Waits for", "Why", "Age"], orderRows),
    table("holds", "Holds that wait for a decision", holdCount, ["Order", "At", "Holds", "Age"], holdRows),
  );
}
