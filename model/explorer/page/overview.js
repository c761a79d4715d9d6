// The console's first page: the deployment at a glance. Its text may be a user's, so none of it is set as prose.

import { problems, services, silence, unfinished } from "#diagnosis";
import { count, html } from "#dom";
import { fragment } from "#place";

/** @typedef {import("#diagnosis").Service} Service */

const ROWS_SHOWN = 30;

/** @param {number | null | undefined} seconds */
function span(seconds) {
  if (seconds === null || seconds === undefined) return "";
  const [size, unit] =
    seconds >= 172_800 ? [86_400, "d"] : seconds >= 7200 ? [3600, "h"] : seconds >= 120 ? [60, "min"] : [1, "s"];
  return `${Math.max(0, Math.floor(seconds / size))} ${unit}`;
}

/** @param {string} id */
const orderLink = (id) => html("a", { href: fragment({ order: id }) }, id);

/** @param {string} name @param {string} title @param {string} note @param {string[]} headings @param {(Child | Child[])[][]} rows */
function table(name, title, note, headings, rows) {
  const body = rows.slice(0, ROWS_SHOWN).map((cells) => html("tr", {}, ...cells.map((cell) => html("td", {}, cell))));
  const head = html("tr", {}, ...headings.map((heading) => html("th", {}, heading)));
  return html(
    "section",
    { class: name, hidden: rows.length === 0 },
    html("h2", {}, title, " ", html("small", {}, note)),
    html("table", {}, html("thead", {}, head), html("tbody", {}, body)),
  );
}

/** @param {number} shown @param {number} total */
const part = (shown, total) =>
  `${total > Math.min(shown, ROWS_SHOWN) ? `${Math.min(shown, ROWS_SHOWN)} of ` : ""}${total.toLocaleString("en")}`;

/** @param {Service} service */
function card({ name, instances, status, isCurrent, down }) {
  const { owns, replicas, orders, holds } = status;
  const answering = instances.filter(({ process }) => !process.problem).length;
  const isStalled = instances.some((instance) => instance.status.stalls.length > 0);
  const [tone, state] = down
    ? ["bad", down]
    : isStalled
      ? ["waiting", "stalled"]
      : answering < instances.length
        ? ["waiting", `${answering} of ${instances.length} answer`]
        : ["good", "running"];
  const figures = [
    ...owns.map(({ collection, unsent }) => [`owns ${collection}`, `${unsent.toLocaleString("en")} unsent`]),
    ...replicas.map(({ collection, lag }) => [
      `replicates ${collection}`,
      `lag ${lag?.toLocaleString("en") ?? "unknown"}`,
    ]),
    ...(orders ? [["coordinates", `${orders.unfinished.toLocaleString("en")} unfinished`]] : []),
    ...(holds ? [["participates", count(holds.held, "hold")]] : []),
  ];
  const where = instances.map(({ process }) => process.url.replace(/^https?:\/\//, "")).join(", ");
  const age = Math.min(...instances.map(({ process }) => process.age ?? 0));
  return html(
    "li",
    { class: `card ${tone}` },
    html("h3", {}, name, html("span", { class: "tag" }, state)),
    html(
      "dl",
      { class: !isCurrent && "outdated" },
      ...figures.flatMap(([role, figure]) => [html("dt", {}, role), html("dd", {}, figure)]),
    ),
    html("small", {}, where, answering === 0 && ` · stale, from ${span(age)} ago`),
  );
}

/**
 * @param {Process[]} processes @param {Service[]} known @param {import("#diagnosis").Problem[]} troubles
 * @param {ReturnType<typeof unfinished>} open
 */
function headline(processes, known, troubles, { total, orders }) {
  const stuck = orders.filter(({ isStuck }) => isStuck);
  if (stuck.length > 0) {
    const [{ on, tone }] = stuck;
    const alike = stuck.filter((other) => other.on.includes(on[0])).length;
    const coordinator = known.find(({ status }) => status.orders);
    let why = tone === "bad" ? "" : `, which ${silence(on[0], known)}`;
    if (coordinator?.down) why = `, and ${coordinator.name} ${coordinator.down}`;
    const many = `${total > orders.length ? "At least " : ""}${count(alike, "order")} ${alike === 1 ? "waits" : "wait"}`;
    return ["bad", "Stuck", `${many} for ${on[0]}${why}.`];
  }
  if (troubles.length > 0) return ["waiting", "Attention", `${troubles[0].who} ${troubles[0].what}.`];
  if (processes.some(({ status }) => !status)) return ["neutral", "Asking", "Not every process has answered yet."];
  return ["good", "Running", "Nothing is stuck."];
}

/** @param {Process[]} processes */
export function overview(processes) {
  const known = services(processes);
  const troubles = problems(processes, known);
  const open = unfinished(known);
  const [tone, state, title] = headline(processes, known, troubles, open);
  /** @param {boolean | undefined} isCurrent */
  const staleness = (isCurrent) => (isCurrent ? "" : ", stale");

  const troubleRows = troubles.map(({ who, what, why, seconds, key }) => [
    html("strong", {}, who),
    what,
    [key && html("a", { href: fragment(key) }, key.key), key && ": ", why],
    span(seconds),
  ]);
  const orderRows = open.orders.map(({ order, state, tone, on, why, seconds }) => [
    orderLink(order.id),
    html("span", { class: `tag ${tone}` }, state),
    html("strong", {}, on.join(", ")),
    why,
    span(seconds),
  ]);
  const holds = known.flatMap(
    ({ name, status, isCurrent }) => status.holds?.oldest.map((hold) => ({ name, hold, isCurrent })) ?? [],
  );
  const holdRows = holds.map(({ name, hold, isCurrent }) => [
    orderLink(hold.order),
    `${name}${staleness(isCurrent)}`,
    hold.lines.map(({ pool, units, amount }) => `${amount ?? units.length} of ${pool}`).join(", "),
    span((Date.now() - Date.parse(hold.since)) / 1000),
  ]);
  const held = known.reduce((sum, { status }) => sum + (status.holds?.held ?? 0), 0);
  const orderCount =
    part(open.orders.length, open.total) + staleness(known.find(({ status }) => status.orders)?.isCurrent);
  return html(
    "main",
    { class: "list overview" },
    html("h1", {}, html("span", { class: `badge ${tone}` }, state), " ", title),
    html("ul", { class: "cards" }, known.map(card)),
    table(
      "troubles",
      "Needs attention",
      part(troubles.length, troubles.length),
      ["Who", "What", "Why", "For"],
      troubleRows,
    ),
    table("orders", "Unfinished orders", orderCount, ["Order", "State", "Waits for", "Why", "Age"], orderRows),
    table(
      "holds",
      "Holds that wait for a decision",
      part(holds.length, held),
      ["Order", "At", "Holds", "Age"],
      holdRows,
    ),
  );
}
