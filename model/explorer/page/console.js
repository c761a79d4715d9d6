// The console: shows what the link names, and keeps it up to date. A saved trace is this page with one incident in it.

import { html, keepingFocus, mount, patch, visible } from "#dom";
import { incidentView } from "#incident";
import { overview } from "#overview";
import { fragment } from "#place";

const EVERY = 1000;
const TIMEOUT = 15_000;

/** @type {Incident | null} */
const saved = JSON.parse(document.getElementById("saved")?.textContent ?? "null");
const query = html("input", {
  type: "search",
  placeholder: "Find an order or a key",
  "aria-label": "Find an order or a key",
});
const search = html("form", { role: "search" }, query);
const subject = html("span", { class: "subject" });
const freshness = html("small", { class: "freshness" });
const stale = html("p", { class: "stale", role: "alert", hidden: true });
const header = html(
  "header",
  {},
  html("a", { class: "brand", href: "#" }, "Lockstep"),
  saved ? html("span", {}, "Trace") : html("a", { href: "#" }, "Console"),
  subject,
  !saved && html("nav", {}, freshness, search),
  stale,
);

/** Counts the links that were followed, so that a slow answer cannot undo a later one. */
let turn = 0;
/** The link whose answer is on the page, that answer, and when it was last confirmed. */
let shown = { link: /** @type {string | null} */ (null), answer: "", at: 0 };

/** @param {string} route @param {Record<string, string>} fields */
async function ask(route, fields = {}) {
  const address = `/api/${route}?${new URLSearchParams(fields)}`;
  const response = await fetch(address, { signal: AbortSignal.timeout(TIMEOUT) }).catch(() => {
    throw new Error("lockstep console does not answer");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/** @param {HTMLElement} main @param {string} [title] */
function show(main, title) {
  document.title = `${visible(title ?? "Console")} · Lockstep`;
  subject.replaceChildren(title ? html("strong", {}, title) : "");
  if (!header.isConnected) mount(header);
  document.querySelector("main")?.remove();
  header.after(main);
}

/** Brings the page up to date, and leaves the reader's place in it. @param {(scrolled?: number) => HTMLElement} make @param {string} [title] */
function renew(make, title) {
  const [main, diagram, panel] = ["main", ".diagram", "aside"].map((part) => document.querySelector(part));
  if (main?.matches(".list")) return patch(main, make());
  // A reader who is at the end follows the new steps.
  const isAtEnd = !diagram || diagram.scrollTop + diagram.clientHeight >= diagram.scrollHeight - 2;
  const [left, top] = [diagram?.scrollLeft, panel?.scrollTop];
  show(make(isAtEnd ? undefined : diagram.scrollTop), title);
  document.querySelector(".diagram")?.scrollTo({ left });
  document.querySelector("aside")?.scrollTo({ top });
}

/** @param {string} name @param {Found} found */
function results(name, { matches, gaps }) {
  const links = matches.map(({ collection }) => {
    const href = collection === null ? fragment({ order: name }) : fragment({ collection, key: name });
    return html("a", { class: "name", href }, collection === null ? "the order" : `the record in ${collection}`);
  });
  if (links.length === 1 && gaps.length === 0) location.replace(links[0].href);
  const none =
    gaps.length > 0
      ? `It is not known whether anything is named “${name}”`
      : `No order or key named “${name}” was found`;
  const bare = name.trim();
  const retry = html("a", { href: fragment({ search: bare }) }, `Search for “${bare}”`);
  return html(
    "main",
    { class: "list" },
    html("h1", {}, links.length > 0 ? `Named “${name}”` : none),
    bare !== name && html("p", {}, "The search is exact, and this name begins or ends with a space. ", retry),
    html("ul", {}, ...links.map((link) => html("li", {}, link))),
    gaps.map((gap) => html("p", { class: "warning" }, gap)),
  );
}

/** Asks for what the link names. @returns {Promise<{ answer: object, title?: string, make(scrolled?: number): HTMLElement }>} */
async function read() {
  const { order, collection, key, search } = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  if (search !== undefined) {
    const answer = await ask("search", { id: search });
    return { answer, title: "search", make: () => results(search, answer) };
  }
  if (order === undefined && key === undefined) {
    const answer = await ask("diagnosis");
    return { answer, make: () => overview(answer) };
  }
  /** @type {{ incident?: Incident, problem?: string }} */
  const { incident, problem } = await (key === undefined
    ? ask("order", { id: order })
    : ask("key", { id: key, collection }));
  if (!incident) throw new Error(problem);
  return { answer: incident, title: incident.subject, make: (scrolled) => incidentView(incident, scrolled) };
}

/** What is on the page stays there while it cannot be confirmed, and says so. @param {string} why */
function markStale(why) {
  stale.hidden = !why || shown.link === null;
  const time = new Date(shown.at).toLocaleTimeString();
  stale.textContent = stale.hidden ? "" : visible(`Stale: this is how things stood at ${time} (${why}).`);
  freshness.textContent = why ? "not live" : "live";
  document.body.classList.toggle("is-stale", Boolean(why));
}

async function refresh() {
  const mine = ++turn;
  const link = location.hash;
  const isSame = shown.link === link;
  const overdue = setTimeout(() => isSame && mine === turn && markStale("the answer is overdue"), 3 * EVERY);
  try {
    const { answer, title, make } = await read();
    if (mine !== turn) return;
    if (!isSame) show(make(), title);
    else if (JSON.stringify(answer) !== shown.answer) keepingFocus(() => renew(make, title));
    shown = { link, answer: JSON.stringify(answer), at: Date.now() };
    markStale("");
  } catch (error) {
    if (mine !== turn) return;
    const why = error instanceof Error ? error.message : String(error);
    if (!isSame) {
      shown.link = null;
      show(
        html("main", { class: "list" }, html("h1", {}, "This cannot be shown"), html("p", { class: "warning" }, why)),
      );
    }
    markStale(why);
  } finally {
    clearTimeout(overdue);
  }
  setTimeout(() => mine === turn && refresh(), EVERY);
}

if (saved) show(incidentView(saved), saved.subject);
else {
  search.addEventListener("submit", (event) => {
    event.preventDefault();
    location.hash = query.value ? fragment({ search: query.value }) : "";
  });
  addEventListener("hashchange", refresh);
  refresh();
}
