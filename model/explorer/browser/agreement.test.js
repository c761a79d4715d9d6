// Every run that a built-in check finds, and seeded random ones: at each step, the sentence, the diagram, the panel and
// the headline must tell the same story.

import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { explore, launch, shown, until, visit } from "./rig.js";

const RANDOM_STEPS = 10;

/** Runs in the page, on a run that is open. Steps through it, and lists where its parts disagree. */
function disagreements() {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const text = (selector) => document.querySelector(selector)?.textContent ?? "";
  const names = (selector) => all(selector).map((chip) => chip.textContent.replace(": not yet", ""));
  const messages = (selector) => all(selector).map((element) => element.dataset.message);
  const same = (one, other) => one.toSorted().join() === other.toSorted().join();
  const press = (key) => dispatchEvent(new KeyboardEvent("keydown", { key }));
  const found = [];
  const last = all(".step").length - 1;
  const everBroken = new Set();
  let offered = "nothing has happened yet";
  let step = 0;
  const expect = (isSo, what) => isSo || found.push(`step ${step}: ${what}`);

  for (press("Home"); step <= last; step++, press("ArrowRight")) {
    const sentence = text("[aria-current=step] p").replace(/ (fault)?(flawed rule)?$/, "");
    const drawn = (look) => all(`.event.on-current${look}`).length > 0;
    expect(text("[aria-current=step] .number") === String(step), "the diagram is at another step");
    expect(text(".stepper strong") === (step ? `After step ${step} of ${last}` : "At the start"), "so is the panel");
    expect(offered.startsWith(sentence), `"${offered}" was offered, and "${sentence}" happened`);
    offered = text(".choice.taken");

    for (const [words, look] of [
      [/ receives /, "[data-kind=deliver]"],
      [/ receives [^:]* again(:|$)/, ".repeated"],
      [/ receives [^:]* late(:|$)/, ".late"],
      [/^the network /, ".lost"],
      [/ crashes/, ".crash"],
      [/ fires|wait runs out/, ".timer"],
    ]) {
      expect(!words.test(sentence) || drawn(look), `"${sentence}" has no ${look}`);
    }
    expect(!/stores nothing/.test(sentence) || !drawn(".write"), `"${sentence}" has a write`);
    expect(/both copies/.test(sentence) === /both lost/.test(names(".event.on-current").join()), "copies differ");

    const latest = new Map(
      all(".event[data-message]:not(.ahead)").map(({ dataset }) => [dataset.message, dataset.kind]),
    );
    const underWay = [...latest.keys()].filter((message) => latest.get(message) === "send");
    expect(same(underWay, messages(".flights li:not(.again, .pruned)")), "other messages are drawn than are in flight");
    expect(
      messages(".flights .again").every((message) => latest.get(message) === "deliver"),
      "a message that has not arrived can arrive again",
    );
    expect(same([...new Set(messages(".event.on-current.prune"))], messages(".flights .pruned")), "pruning is unsaid");

    const broken = names(".standings .violated");
    for (const name of broken) everBroken.add(name);
    const isDoomed = all(".steps li")[step].textContent.includes("From here on");
    expect(!isDoomed || all(".standings .pending").length === 0, "a goal that is out of reach is not yet met");
    expect(broken.length > 0 === all(".standings .warning").length > 0, "a breach has no fact");
    if (step < last) continue;

    const property = text(".ending strong code");
    const flawed = all(".step.flawed .number").map((number) => `step ${number.textContent}`);
    expect(same(names(".cause a"), flawed), "the headline names other flawed steps");
    expect(everBroken.size === 0 ? !property : everBroken.has(property), "the ending names another property");
    expect(/\bbreaks \S+.*the promise/.test(text(".conclusion")) === everBroken.size > 0, "the headline disagrees");
    expect(text(".conclusion").includes(property), "the headline names another property");
    expect(
      [...everBroken].every((name) => names(".findings .violated").includes(name)),
      "a property holds in all runs, and not in this one",
    );
    expect(everBroken.size === 0 || text(".badge") !== "Holds", "it holds, and this run breaks it");
    const [, kind, name] = /^(Counterexample to|Witness:) (.*)/.exec(text("option:checked")) ?? [];
    if (kind === "Witness:") expect(text(".verdict").includes(`itness ${name}:`), "the headline names no witness");
    else if (kind) {
      expect(name === property && broken.includes(name), "the counterexample is to another property");
      const fact = text(".standings .warning");
      expect(text("h1").includes(fact.slice(1)) && text(".ending").includes(fact), "the facts differ");
    }
    if (text(".ending:not(.witness)").includes("nothing more can happen")) {
      expect(underWay.length + all(".choice").length === 0, "something can happen at a dead end");
    }
  }
  return found;
}

let browser;
let server;
before(async () => {
  [browser, server] = await Promise.all([launch(), explore()]);
});
after(() => {
  server?.stop();
  return browser?.close();
});

const api = async (route, method = "GET") => fetch(`${server.home}api/${route}`, { method });
const scenarios = async (query = "") => (await (await api(`scenarios${query}`)).json()).scenarios;

/** Takes each step at random, by a linear congruential generator. */
async function wander(id, seed) {
  const path = [];
  for (let state = seed; path.length < RANDOM_STEPS; ) {
    const choices = (await (await api(`run?id=${id}&path=${path.join(".")}`)).json()).choices.at(-1);
    const moving = choices.filter(({ changes }) => changes);
    if (moving.length === 0) break;
    state = (state * 48271 + 11) % 2147483647;
    path.push(moving[state % moving.length].index);
  }
  return path;
}

/** Runs in the page. Follows a link, and waits until its run is drawn. */
async function open(fragment) {
  const old = document.querySelector("main");
  location.hash = fragment;
  while (document.querySelector("main") === old || !document.querySelector(".steps .life")) {
    await new Promise(requestAnimationFrame);
  }
}

test("every part of the page agrees, at every step of every found run and of random ones", (t) =>
  visit(browser, server.home, async (page) => {
    await page.goto(`${server.home}#scenario=timer-releases&path=`);
    await shown(page, "Violated");
    const found = [];
    let [runs, steps] = [0, 0];
    for (const [seed, { id }] of (await scenarios()).filter(({ deep }) => !deep).entries()) {
      await api(`check?id=${id}`, "PUT");
      const own = await wander(id, seed + 1);
      await until(async () => (await scenarios(`?id=${id}`))[0].report);
      const [{ report }] = await scenarios(`?id=${id}`);
      const stories = [
        ...report.properties.map(({ name, path }) => ({ path, name: `&property=${name}` })),
        ...report.witnesses.map(({ name, path }) => ({ path, name: `&witness=${name}` })),
      ].filter(({ path }) => path);
      if (stories.every(({ path }) => path.join() !== own.join())) stories.push({ path: own, name: "" });
      for (const { path, name } of stories) {
        const fragment = `scenario=${id}&path=${path.join(".")}${name}`;
        await page.evaluate(open, fragment);
        found.push(...(await page.evaluate(disagreements)).map((what) => `${fragment}, ${what}`));
        runs += 1;
        steps += path.length;
      }
    }
    t.diagnostic(`${runs} runs, ${steps} steps`);
    assert.deepEqual(found, []);
    assert(runs > 200);
  }));

test("a diagram that lacks an arrival, and a headline from another run, are noticed", () =>
  visit(browser, server.home, async (page) => {
    await page.goto(`${server.home}#scenario=timer-releases`);
    await shown(page, "Violated");
    await page.evaluate(() => {
      for (const arrival of document.querySelectorAll("[data-kind=deliver]")) arrival.remove();
      document.querySelector(".cause a").textContent = "step 7";
    });
    assert.match((await page.evaluate(disagreements)).join(), /has no .*than are in flight.*other flawed steps/);
  }));
