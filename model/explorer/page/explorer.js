// The Explorer: shows what the link names, and follows running checks.

import { button, html, mount, prose } from "#dom";
import { listView } from "#list";
import { here, link, runLink } from "#place";
import { scenarioView } from "#scenario";
import * as source from "#source";
import { storyAt } from "#story";
import { askWhatIf } from "#what-if";

/** @typedef {{ key: string, update(all: Catalogue): void, show?(step: number): void, press?(event: KeyboardEvent): void, shows?(scenario: Scenario): boolean }} View */

/** @type {View | undefined} */
let view;
/** Counts refreshes, so that a slow one cannot undo a later one. */
let turn = 0;
/** Whether the view has anything from a file of the reader's. */
let followsFile = false;
/** The scenario that has changed since the link to it was made. @type {string | undefined} */
let edited;

/** @param {HTMLElement} main @param {Scenario} [scenario] @param {HTMLElement[]} actions */
function frame(main, scenario, actions = []) {
  document.title = scenario ? `${scenario.id} · Lockstep` : "Lockstep Explorer";
  const header = html(
    "header",
    {},
    html("a", { class: "brand", href: link({}) }, "Lockstep"),
    html("a", { href: link({}) }, "Scenarios"),
    scenario && [html("strong", {}, scenario.id), html("small", {}, `${scenario.protocol} · ${scenario.bounds}`)],
    html("nav", {}, actions),
  );
  mount(header, main);
}

/** @param {Catalogue} all @returns {View} */
function openList(all) {
  const { element, update, restore, shows } = listView(all);
  frame(element);
  restore();
  return { key: "list", update, shows };
}

/** @param {string} key @param {Scenario} scenario @param {Story} story @param {Run} run @param {number} step @returns {View} */
function openScenario(key, scenario, story, run, step) {
  const stateright = html("a", { target: "_blank" }, "Open in stateright ↗");
  const page = scenarioView(scenario, story, run, edited === scenario.id, (shown) => {
    const steps = [0, ...story.path].join("/");
    stateright.href = `/stateright/${scenario.number}/#/steps/${steps}?offset=${story.path.length - shown}`;
  });
  const actions = [
    button("What if…", () => askWhatIf(scenario), { "data-focus": "what-if" }),
    html("a", { href: runLink(scenario, { path: [] }), "data-focus": "empty" }, "Start an empty run"),
    stateright,
  ];
  page.show(step);
  frame(page.element, scenario, source.live ? actions : []);
  return {
    key,
    press: page.press,
    show: page.show,
    update: (all) => page.update(all.scenarios.find(({ id }) => id === scenario.id) ?? scenario),
  };
}

/** Starts the quick checks that the view waits for, one at a time. @param {Scenario[]} wanted */
async function startChecks(wanted) {
  // Only the built-in ones are known to be quick, so they have a queue of their own.
  for (const isBuiltIn of source.live ? [true, false] : []) {
    const queue = wanted.filter(
      ({ origin, deep, report, failure }) => (origin === "built-in") === isBuiltIn && !deep && !report && !failure,
    );
    if (queue.length === 0 || queue.some(({ searched }) => searched !== null)) continue;
    // Flawed scenarios end soonest.
    await source.setChecking((queue.find(({ flaw }) => flaw) ?? queue[0]).id, true);
  }
}

/** @param {boolean} navigated Whether the link has changed. */
async function refresh(navigated) {
  const mine = ++turn;
  if (navigated) edited = undefined;
  const all = await source.catalogue(here().scenario);
  if (mine !== turn) return;
  followsFile = all.problem !== null || all.scenarios.some(({ origin }) => origin === "yours");
  let place = here();
  const scenario = all.scenarios.find(({ id }) => id === place.scenario);
  if (scenario) {
    // A path means nothing once its scenario has been edited.
    if (place.revision !== undefined && place.revision !== scenario.revision) {
      edited = scenario.id;
      place = { scenario: scenario.id };
    }
    // Whoever copies the address gets a link to the scenario as it is now.
    if (scenario.origin !== "built-in") history.replaceState(null, "", link({ ...place, revision: scenario.revision }));
    const story = storyAt(scenario, place);
    const step = place.step ?? story.path.length;
    const key = JSON.stringify([scenario.number, scenario.revision, story, scenario.report?.states, edited]);
    if (view?.key !== key) {
      const run = await source.run(scenario.id, story.path);
      if (mine !== turn) return;
      view = openScenario(key, scenario, story, run, step);
    } else if (navigated) view.show?.(step);
  } else if (place.scenario !== undefined) {
    const why = place.scenario.startsWith("what-if-") ? " A what-if lasts only until its Explorer ends." : "";
    throw new Error(all.problem ?? `There is no scenario named "${place.scenario}" here.${why}`);
  } else if (view?.key !== "list") view = openList(all);
  view.update(all);

  const wanted = scenario ? [scenario] : all.scenarios.filter((it) => it.searched !== null || view?.shows?.(it));
  if (wanted.some(({ searched }) => searched !== null)) setTimeout(() => mine === turn && refresh(false), 150);
  await startChecks(wanted);
}

addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  view = undefined;
  // The page lies behind an open form.
  document.querySelector("dialog [role=status]")?.replaceChildren(...prose(event.reason.message));
  const message = html("p", { role: "alert" }, prose(event.reason.message));
  frame(html("main", { class: "list" }, html("h1", {}, "This view cannot be shown"), message));
});
addEventListener("hashchange", () => refresh(true));
addEventListener("checking", () => refresh(false));
// The reader may be coming back from editing a scenario's file.
addEventListener("focus", () => followsFile && refresh(false));
addEventListener("keydown", (event) => view?.press?.(event));

// A file that holds one scenario opens on it.
const only = source.live || location.hash ? [] : (await source.catalogue()).scenarios;
if (only.length === 1) history.replaceState(null, "", link({ scenario: only[0].id }));
refresh(true);
