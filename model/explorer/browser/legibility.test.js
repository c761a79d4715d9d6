// Every flaw's diagram at 1280 × 720, in light and dark. PICTURES=folder also saves each one there.

import assert from "node:assert/strict";
import { join, resolve } from "node:path";
import { after, before, test } from "node:test";
import { explore, launch, lockstep, root, shown, visit } from "./rig.js";

/** Runs in the page. Lists the lines of text that cover one another or an icon, or are cut off at the side. */
function illegible() {
  const panes = ".diagram, .standings, .flights ul, .flights, .tables, .stored, .actions, .list";
  // The lanes' names stay at the top, over whatever has scrolled beneath them.
  document.querySelector(".diagram").scrollTop = 0;
  const boxes = [];
  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    const { data, parentElement } = texts.currentNode;
    if (!parentElement.checkVisibility()) continue;
    const range = document.createRange();
    range.selectNodeContents(texts.currentNode);
    for (const box of data.trim() ? range.getClientRects() : []) boxes.push({ name: data, box, parentElement });
  }
  for (const icon of document.querySelectorAll(".event g, .event .bold")) {
    boxes.push({ name: "an icon", box: icon.getBoundingClientRect(), parentElement: icon });
  }

  const found = [];
  for (const item of boxes) item.pane = item.parentElement.closest(panes);
  boxes.forEach(({ name, box, pane, parentElement }, index) => {
    const frame = (parentElement.closest("svg") ?? pane ?? document.body).getBoundingClientRect();
    if (box.left < frame.left - 1 || box.right > frame.right + 1) found.push(`"${name}" is cut off`);
    // What has scrolled out of one pane is not seen in the next.
    for (const other of boxes.slice(index + 1).filter((other) => other.pane === pane)) {
      const across = Math.min(box.right, other.box.right) - Math.max(box.left, other.box.left);
      const down = Math.min(box.bottom, other.box.bottom) - Math.max(box.top, other.box.top);
      if (across > 1 && down > 1) found.push(`"${name}" overlaps "${other.name}"`);
    }
  });
  for (const pane of document.querySelectorAll(`html, ${panes}`)) {
    if (pane.scrollWidth > pane.clientWidth) found.push(`${pane.className || pane.tagName} scrolls sideways`);
  }
  return found;
}

const flaws = (await lockstep("scenarios")).results.filter(({ flaw }) => flaw);
let browser;
let server;
before(async () => {
  [browser, server] = await Promise.all([launch(), explore()]);
});
after(() => {
  server?.stop();
  return browser?.close();
});

test("no flaw's diagram has overlapping text, in light or dark", (t) =>
  visit(browser, server.home, async (page) => {
    assert(flaws.length >= 17);
    for (const { name } of flaws) {
      await t.test(name, async () => {
        await page.goto(`${server.home}#scenario=${name}`);
        await page.locator("header strong").getByText(name, { exact: true }).waitFor();
        await shown(page, "Violated");
        assert((await page.locator(".event text").count()) > 0);
        const backgrounds = new Set();
        for (const colorScheme of ["light", "dark"]) {
          await page.emulateMedia({ colorScheme });
          if (process.env.PICTURES) {
            await page.screenshot({ path: join(resolve(root, process.env.PICTURES), `${name}-${colorScheme}.png`) });
          }
          assert.deepEqual(await page.evaluate(illegible), []);
          backgrounds.add(await page.evaluate(() => getComputedStyle(document.body).backgroundColor));
        }
        assert.equal(backgrounds.size, 2);
      });
    }
  }));

test("a label that is moved onto another is noticed", () =>
  visit(browser, server.home, async (page) => {
    await page.goto(`${server.home}#scenario=timer-releases`);
    await shown(page, "Violated");
    await page.locator(".event text").evaluateAll(([first, second]) => {
      for (const name of ["x", "y"]) second.setAttribute(name, first.getAttribute(name));
    });
    assert.match((await page.evaluate(illegible)).join(), /overlaps/);
  }));
