// A design of the reader's own, in the page and in its form.

import assert from "node:assert/strict";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { explore, launch, lockstep, root, shown, visit } from "./rig.js";

let browser;
let server;
before(async () => {
  [browser, server] = await Promise.all([launch(), explore(["examples/designs"])]);
});
after(() => {
  server?.stop();
  return browser?.close();
});

test("each example gets the terminal's answer in the page, and the same again from its form", () =>
  visit(browser, server.home, async (page) => {
    const { results } = await lockstep("check", join(root, "examples/designs"));
    assert.equal(results.length, 4);
    for (const { scenario, counterexample } of results) {
      async function answers(name) {
        await page.locator("header strong", { hasText: name }).waitFor();
        await shown(page, counterexample ? "Violated" : "Holds");
        assert(
          (await page.locator("h1").textContent()).includes(counterexample?.facts[0].slice(1) ?? "Every property"),
        );
        return page.locator(".findings").textContent();
      }
      await page.goto(`${server.home}#scenario=${scenario}`);
      const findings = await answers(scenario);
      await page.getByRole("button", { name: "What if" }).click();
      await page.getByRole("dialog").getByRole("button", { name: "Check" }).click();
      assert.equal(await answers("what-if"), findings);
    }
  }));

test("the form marks the field at fault and names the valid words, and keeps the self-tests folded", () =>
  visit(browser, server.home, async (page) => {
    const control = (name) => page.locator(`[name="${name}"]`);
    async function refuses(name, text, why) {
      await control(name).fill(text);
      await page.getByRole("dialog").getByRole("status").getByText(why).waitFor();
      assert.equal(await page.locator("[aria-invalid]").getAttribute("name"), name);
    }
    await page.goto(`${server.home}#scenario=own-invariant`);
    await shown(page, "Holds");
    await page.getByRole("button", { name: "What if" }).click();
    await page.getByRole("button", { name: "Add a rule" }).click();
    assert.equal(await control("contracts").isVisible(), false);
    await refuses("rules[0].input", "commit, timr", /did you mean timer\?.*reserve/);
    await control("rules[0].input").fill("timer");
    await refuses("rules[0].as", "reserve", /it can act as commit, abort/);
    await control("rules[0].as").fill("free");
    const holds = await control("invariants[0].holds").inputValue();
    await refuses("invariants[0].holds", holds.replace("store", "stor"), /did you mean store\?/);
    await control("invariants[0].holds").fill(holds);
    await page.getByRole("dialog").getByRole("button", { name: "Check" }).click();
    await shown(page, "Violated");
    await page.locator(".findings .violated", { hasText: "agent-needs-packet" }).waitFor();
  }));
