// Shows what the link names, and follows running checks.

import { html, prose } from "#dom";
import { listView } from "#list";
import { here, link } from "#place";
import { scenarioView, stories } from "#scenario";
import * as source from "#source";

/** @typedef {{ key: string, update(all: Scenario[]): void, show?(step: number): void, press?(event: KeyboardEvent): void }} View */

/** @type {View | undefined} */
let view;
/** Counts refreshes, so that a slow one cannot undo a later one. */
let turn = 0;

/** @param {HTMLElement} main @param {Scenario} [scenario] @param {HTMLElement} [action] */
function mount(main, scenario, action) {
  document.title = scenario ? `${scenario.id} · Lockstep` : "Lockstep Explorer";
  const header = html(
    "header",
    {},
    html("a", { class: "brand", href: link({}) }, "Lockstep"),
    html("a", { href: link({}) }, "Scenarios"),
    scenario && [html("strong", {}, scenario.id), html("small", {}, `${scenario.protocol} · ${scenario.bounds}`)],
    action,
  );
  document.body.replaceChildren(header, main);
}

/** @param {Scenario[]} all */
function openList(all) {
  const { element, update } = listView(all);
  mount(element);
  return { key: "list", update };
}

/** @param {string} key @param {Scenario} scenario @param {number[]} path @param {Run} run @param {number} [step] */
function openScenario(key, scenario, path, run, step) {
  const stateright = html("a", { class: "action", target: "_blank" }, "Open in stateright ↗");
  const page = scenarioView(scenario, path, run, (shown) => {
    const steps = [0, ...path].join("/");
    stateright.href = `/stateright/${scenario.number}/#/steps/${steps}?offset=${path.length - shown}`;
  });
  mount(page.element, scenario, source.live ? stateright : undefined);
  // A run that is opened without a step is read from its top.
  page.show(step ?? path.length, step !== undefined);
  /** @type {View} */
  const opened = {
    key,
    press: page.press,
    show: (to) => page.show(to, true),
    update: (all) => page.update(all[scenario.number]),
  };
  return opened;
}

/** Starts a quick check that the view is waiting for, one at a time. @param {Scenario[]} wanted */
async function startChecks(wanted) {
  const quick = wanted.filter(({ deep, report }) => !deep && !report);
  if (!source.live || quick.length === 0 || quick.some(({ searched }) => searched !== null)) return;
  // Flawed scenarios end soonest.
  await source.setChecking((quick.find(({ flaw }) => flaw) ?? quick[0]).id, true);
}

/** @param {boolean} navigated Whether the link has changed. */
async function refresh(navigated) {
  const mine = ++turn;
  const all = await source.scenarios();
  const place = here();
  const scenario = all.find(({ id }) => id === place.scenario);
  if (mine !== turn) return;
  if (scenario) {
    const path = place.path ?? stories(scenario)[0]?.path ?? [];
    const key = JSON.stringify([scenario.id, path, scenario.report?.states]);
    if (view?.key !== key) {
      const run = await source.run(scenario.id, path);
      if (mine !== turn) return;
      view = openScenario(key, scenario, path, run, place.step);
    } else if (navigated) view.show?.(place.step ?? path.length);
  } else if (place.scenario !== undefined) throw new Error(`There is no scenario named "${place.scenario}" here.`);
  else if (view?.key !== "list") view = openList(all);
  view.update(all);

  const wanted = scenario ? [scenario] : all;
  if (wanted.some(({ searched }) => searched !== null)) setTimeout(() => mine === turn && refresh(false), 200);
  await startChecks(wanted);
}

addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  view = undefined;
  const message = html("p", { role: "alert" }, prose(event.reason.message));
  mount(html("main", { class: "list" }, html("h1", {}, "This view cannot be shown"), message));
});
addEventListener("hashchange", () => refresh(true));
addEventListener("checking", () => refresh(false));
addEventListener("keydown", (event) => view?.press?.(event));

// A file that holds one scenario opens on it.
const only = source.live || location.hash ? [] : await source.scenarios();
if (only.length === 1) history.replaceState(null, "", link({ scenario: only[0].id }));
refresh(true);
