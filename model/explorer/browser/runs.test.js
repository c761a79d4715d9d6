// Reading a run and trying other steps, at 1280 × 720.

import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { explore, launch, shown, visit } from "./rig.js";

let browser;
let server;
before(async () => {
  [browser, server] = await Promise.all([launch(), explore()]);
});
after(() => {
  server?.stop();
  return browser?.close();
});

/** A test that starts on a scenario's page. */
const on = (fragment, verdict, name, use) =>
  test(name, () =>
    visit(browser, server.home, async (page) => {
      await page.goto(`${server.home}#scenario=${fragment}`);
      await shown(page, verdict);
      await use(page);
    }),
  );

const at = (page, position) => page.locator(".stepper").getByText(position, { exact: true }).waitFor();
const text = (page, selector) => page.locator(selector).first().textContent();

/** Runs in the page. The text of those elements that a pane around them, or the window, does not wholly show. */
function outOfView(elements) {
  const isHidden = (element) => {
    const { top, bottom } = element.getBoundingClientRect();
    const pane = element.closest(".diagram, .flights, .stored, .actions").getBoundingClientRect();
    return top < pane.top - 1 || bottom > Math.min(pane.bottom, innerHeight) + 1;
  };
  return elements.filter(isHidden).map((element) => element.textContent);
}

on("max-deliver", "Violated", "both deliveries are lost, and nothing is under way at a dead end", async (page) => {
  assert.match(await text(page, ".step:has(.fault)"), /loses both copies/);
  assert.equal(await text(page, ".event.lost text"), "CZQ v1 (both lost)");
  assert.equal(await page.locator(".event.message .ring, .flights li").count(), 0);
  assert.match(await text(page, ".ending"), /nothing more can happen/);
});

for (const name of ["redeliver-stalls", "duplicate-never-acked"]) {
  on(name, "Violated", `a delivery that was repeated is not left under way in ${name}`, async (page) => {
    assert.match(await text(page, ".steps svg"), /\(resent\)/);
    assert.equal(await page.locator(".event.message .ring").count(), 0);
  });
}

for (const name of ["timer-releases", "decision-not-stored"]) {
  on(name, "Violated", `another property's chip in ${name} brings its own headline and flawed steps`, async (page) => {
    await page.locator(".findings").getByRole("link", { name: "sells-out" }).click();
    await page.locator(".conclusion", { hasText: "breaks sells-out" }).waitFor();
    assert.doesNotMatch(await text(page, "h1"), /decided as commit/);
    const flawed = await page.locator(".step.flawed .number").allTextContents();
    assert.deepEqual((await page.locator(".cause a").allTextContents()).join().match(/\d+/g), flawed);
  });
}

on("timer-releases", "Violated", "both commits are in flight", async (page) => {
  const flights = await page.locator(".flights .changed").allTextContents();
  assert.deepEqual(flights, ["commit #1 orders → store", "commit #1 orders → delivery"]);
});

for (const name of ["no-tombstone", "blind-write"]) {
  on(name, "Violated", `each message that ${name} sends is in flight, or the panel says why not`, async (page) => {
    for (let step = (await page.locator(".step").count()) - 1; step > 0; step--) {
      const numbers = (selector) => page.locator(selector).evaluateAll((all) => all.map((it) => it.dataset.message));
      const sent = new Set(await numbers(".event.on-current[data-kind=send]"));
      const listed = await numbers(".flights .changed");
      assert([...sent].every((message) => listed.includes(message)));
      for (const why of await page.locator(".flights .pruned").allTextContents())
        assert.match(why, /can change nothing/);
      await page.keyboard.press("ArrowLeft");
    }
  });
}

on("replication&step=10", "Holds", "many actions are a few items, by actor, and can be filtered", async (page) => {
  assert.equal(await page.locator(".actions a").count(), 27);
  assert.equal(await page.locator(".choice").count(), 6);
  assert.deepEqual(await page.locator(".actions h3").allTextContents(), ["orders", "broker"]);
  assert((await page.locator(".actions a").evaluateAll(outOfView)).length <= 7, "most of them are in view");
  await page.getByRole("searchbox").fill("parks -fault -pauses");
  await page.getByText("4 of 27 actions").waitFor();
  await page.keyboard.press("ArrowLeft");
  await at(page, "After step 10 of 13");
  await page.getByRole("link", { name: /^orders B receives version 3/ }).click();
  await at(page, "After step 11 of 11");
  assert.match(await text(page, "[aria-current=step]"), /orders B receives version 3/);
});

on("max-deliver", "Violated", "a dead end that an empty run gets to by other steps is a violation", async (page) => {
  await page.getByRole("link", { name: "Start an empty run" }).click();
  await at(page, "At the start");
  const steps = ["orders starts", "a client sets", "relay publishes", "broker sends", "runs out", "loses", "gives up"];
  for (const [taken, words] of steps.entries()) {
    assert.equal(await page.locator(".standings .violated").count(), Number(taken === 6));
    await page.locator(".choice", { hasText: words }).first().click();
    await at(page, `After step ${taken + 1} of ${taken + 1}`);
  }
  assert.equal(await text(page, "option:checked"), "Your own run");
  assert.equal(await text(page, ".standings .violated"), "converges");
  assert.match(await text(page, ".ending"), /A dead end.*converges is broken/);
});

on("reservation-three-participants&step=0", "Holds", "what a step changes is in view", async (page) => {
  let flights = 0;
  for (let step = (await page.locator(".step").count()) - 1; step > 0; step--) {
    await page.keyboard.press("ArrowRight");
    flights += await page.locator("li.changed").count();
    assert.deepEqual(await page.locator("td.changed, li.changed, [aria-current=step]").evaluateAll(outOfView), []);
  }
  assert(flights >= 12);
});

on(
  "timer-releases&step=2",
  "Violated",
  "the keyboard keeps its place, and a double click is one step",
  async (page) => {
    const hasFocus = (selector) => page.evaluate((it) => document.activeElement.matches(it), selector);
    await page.locator(".choice.other").first().focus();
    await page.keyboard.press("Enter");
    await at(page, "After step 3 of 3");
    assert(await hasFocus(".choice"));
    await page.keyboard.press("ArrowLeft");
    assert(await hasFocus(".choice"));
    await page.keyboard.press("Enter");
    await at(page, "After step 3 of 3");

    // The second click comes after the next state's actions have replaced these.
    await page.locator(".choice").first().click();
    await at(page, "After step 4 of 4");
    const link = page.url();
    await page.locator(".choice").first().hover();
    await page.mouse.down({ clickCount: 2 });
    await page.mouse.up({ clickCount: 2 });
    assert.equal(await page.evaluate(() => location.href), link);

    await page.getByRole("combobox").focus();
    await page.keyboard.press("ArrowDown");
    await at(page, "After step 6 of 6");
    assert(await hasFocus("select"));
    await page.getByRole("button", { name: "Forward" }).focus();
    await page.keyboard.press("ArrowLeft");
    await page.keyboard.press("Enter");
    await at(page, "After step 6 of 6");
    assert(await hasFocus("button"));
  },
);

on(
  "duplicate-never-acked",
  "Violated",
  "the headline names the pending copy, and a note follows its cause",
  async (page) => {
    assert.match(await text(page, "h1"), /Version 1 of CZQ \(copy 2\) stays pending/);
    const top = async (label) => (await page.locator(".event text", { hasText: label }).first().boundingBox()).y;
    assert((await top("publish")) < (await top("no answer")));
  },
);

on(
  "no-version-check",
  "Violated",
  "a witness with the counterexample's steps is shown as that witness",
  async (page) => {
    await page.getByRole("combobox").selectOption("Witness: applied");
    await page.locator("h1", { hasText: "Witness applied" }).waitFor();
    await page.keyboard.press("ArrowLeft");
    await page.reload();
    await page.locator(".ending.witness").waitFor();
    assert.equal(await text(page, "option:checked"), "Witness: applied");
  },
);

on("no-chain", "Violated", "a long run opens with the diagram at the panel's step", async (page) => {
  assert((await page.locator(".step").evaluateAll(outOfView)).length > 0, "the run is long");
  assert.deepEqual(await page.locator("[aria-current=step], .ending").evaluateAll(outOfView), []);
});

on(
  "timer-releases",
  "Violated",
  "the page says what the scenario is about, and what each property means",
  async (page) => {
    assert.equal(await text(page, ".about"), "A hold's timer frees it without asking");
    await page.getByText("what they mean").click();
    await page.getByText("a unit belongs to at most one order").waitFor();
  },
);
