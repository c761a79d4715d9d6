// The short list, and what the page does when a link, a check or the server is not what it was.

import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { explore, launch, lockstep, shown, visit } from "./rig.js";

let browser;
let server;
before(async () => {
  [browser, server] = await Promise.all([launch(), explore()]);
});
after(() => {
  server?.stop();
  return browser?.close();
});

const open = (fragment, use, { home } = server) =>
  visit(browser, home, async (page, trouble) => {
    await page.goto(`${home}#${fragment}`);
    await use(page, trouble);
  });
const focused = (page) => page.evaluate(() => document.activeElement.textContent);

test("the list opens on a few scenarios, with totals, and the rest are a click or a word away", async () => {
  const all = (await lockstep("scenarios")).results;
  await open("", async (page) => {
    const names = page.locator(".name:visible");
    await page.locator(".totals", { hasText: `${all.length} scenarios: 4 violated as expected` }).waitFor();
    assert.equal(await names.count(), 6);
    assert((await page.locator("main").evaluate((main) => main.scrollHeight)) < 1200);
    await page.getByRole("searchbox").fill("power cut");
    await page.locator("[data-id=unsynced-vote] .badge.violated").waitFor();
    assert.deepEqual(await page.locator("[data-id=no-outbox]:visible").count(), 0);
    await page.getByRole("searchbox").fill("");
    await page.getByText("replication, with one rule made wrong").click();
    await page.locator("[data-id=max-deliver] .name").waitFor();
  });
});

test("a what-if's link names no other scenario after a restart, and a form says when its server is gone", async (t) => {
  const make = async (page, crashes) => {
    await page.getByRole("button", { name: "What if" }).click();
    await page.locator("[name=crashes]").fill(crashes);
    await page.getByRole("button", { name: "Check" }).click();
    await page.locator("header strong", { hasText: "what-if" }).waitFor();
  };
  const first = await explore();
  t.after(first.stop);
  let link;
  async function makeOneAndStop(page, trouble) {
    await make(page, "2");
    await shown(page, "Violated");
    link = new URL(page.url()).hash;
    await page.getByRole("button", { name: "What if" }).click();
    await page.getByRole("dialog").waitFor();
    await first.stop();
    await page.locator("[name=crashes]").fill("1");
    await page.getByRole("dialog").getByText("The server does not answer").waitFor();
    for (const error of trouble.splice(0)) assert.match(error, /net::ERR_/);
  }
  await open("scenario=no-outbox", makeOneAndStop, first);
  await open("scenario=no-outbox", async (page) => {
    await make(page, "0");
    await shown(page, "Holds, but");
    assert.match(await page.locator(".verdict .warning").textContent(), /breaks converges with crashes = 1/);
    await page.goto(server.home + link);
    await page.getByRole("alert").getByText("A what-if lasts only until its Explorer ends").waitFor();
  });
});

test("a check that has failed inside says so, and is not started again", () =>
  visit(browser, server.home, async (page) => {
    await page.route("**/api/scenarios?*", async (route) => {
      const json = await (await route.fetch()).json();
      Object.assign(json.scenarios[0], { report: null, searched: null, failure: "index out of bounds" });
      await route.fulfill({ json });
    });
    const checks = [];
    page.on("request", (request) => request.method() === "PUT" && checks.push(request.url()));
    await page.goto(`${server.home}#scenario=lease`);
    await shown(page, "Failed");
    await page.getByText("which is a bug: index out of bounds").waitFor();
    assert.deepEqual(checks, []);
  }));

test("the focus passes from Check to Stop and back", () =>
  open("scenario=reservation-deep", async (page) => {
    await page.getByRole("button", { name: "Check" }).press("Enter");
    await shown(page, "Checking");
    assert.equal(await focused(page), "Stop");
    await page.keyboard.press("Enter");
    await shown(page, "Unfinished");
    assert.equal(await focused(page), "Check");
  }));

test("a run explains the words that it uses, and no others", () =>
  open("scenario=pins-the-stream", async (page) => {
    await shown(page, "Violated");
    assert.deepEqual(await page.locator("dfn").allTextContents(), ["to pin", "v1'"]);
    await page.goto(`${server.home}#scenario=first-start-stays`);
    await page.locator("dfn", { hasText: "stray" }).waitFor();
  }));

test("with three participants the headings stay, and no line is cut at the top of its pane", () =>
  open("scenario=reservation-three-participants", async (page) => {
    await shown(page, "Holds");
    const faults = () => {
      const box = (element) => element.getBoundingClientRect();
      const gone = [...document.querySelectorAll(":is(.flights, .stored) > h2")].filter(
        (heading) => box(heading).top < box(heading.parentElement).top,
      );
      const cut = [...document.querySelectorAll(".flights li, .tables caption")].filter((line) => {
        const { top } = box(line.closest("ul, .tables"));
        return box(line).top < top - 2 && box(line).bottom > top + 2;
      });
      return [...gone, ...cut].map(({ textContent }) => textContent);
    };
    for (let step = await page.locator(".step").count(); step > 0; step--) {
      assert.deepEqual(await page.evaluate(faults), []);
      await page.keyboard.press("ArrowLeft");
    }
  }));
