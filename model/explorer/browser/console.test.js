// The console and a saved trace, on a real deployment.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { pathToFileURL } from "node:url";
import { deploy, MEAL, TOKEN } from "./deployment.js";
import { launch, lockstep, renderMermaid, shown, until, visit } from "./rig.js";

let browser;
let deployment;
before(async () => {
  [browser, deployment] = await Promise.all([launch(), deploy()]);
});
after(() => Promise.all([deployment?.stop(), browser?.close()]));

const onConsole = (name, use) =>
  test(name, (t) =>
    visit(browser, deployment.home, async (page, trouble) => {
      await page.goto(deployment.home);
      await page.getByText("Nothing is stuck.").waitFor();
      await use(page, t, trouble);
    }),
  );

async function place(id, state, options = {}) {
  await deployment.call("orders", "PUT", ["orders", id], { ...MEAL, ...options });
  await until(async () => (await deployment.call("orders", "GET", ["orders", id])).state === state);
}

async function search(page, name) {
  await page.getByRole("searchbox").fill(name);
  await page.keyboard.press("Enter");
}

onConsole("an order that waits for a stopped participant is shown, and its diagram completes", async (page, t) => {
  // Older orders that wait for their clients fill the list in `status`.
  await Promise.all(Array.from({ length: 21 }, (_, number) => place(`held-${number}`, "held", { confirm: "manual" })));
  deployment.signal("delivery", "SIGKILL");
  const started = Date.now();
  await place("o1", "reserving");
  await page.getByText("1 order waits for delivery, which does not answer.").waitFor();
  t.diagnostic(`shown after ${Date.now() - started} ms`);
  assert.match(await page.locator(".orders tbody tr").first().textContent(), /^o1reservingdeliverydelivery does not/);
  assert.match(await page.locator(".card.bad").textContent(), /^deliverydoes not answer.*stale/);

  await page.getByRole("link", { name: "o1" }).first().click();
  await shown(page, "reserving");
  assert.match(await page.locator(".verdict").textContent(), /waits for delivery.*known only by its answers/);
  assert.equal(await page.locator(".event.message .ring").count(), 1);
  await deployment.start("delivery");
  await shown(page, "committed");
  await page.locator(".verdict .warning").waitFor({ state: "detached" });
  await page.locator(".step", { hasText: /delivery receives .*assigns unit a\d+ in agents to order o1/ }).waitFor();
  assert.equal(await page.locator(".event.message .ring").count(), 0);
});

onConsole("users' text stays text, in the console and in the files, and the token stays out", async (page) => {
  const name = "<img src=x onerror=alert(1)>`b` #&%41\"'/é</script>";
  const seen = [];
  page.on("response", (response) => seen.push(response.text().catch(() => "")));
  page.on("request", (request) => seen.push(`${request.method()} ${JSON.stringify(request.headers())}`));
  await deployment.call("tickets", "PUT", ["records", "tickets", name], { note: "<script>alert(2)</script>" });
  await place(name, "committed", { metadata: name });
  async function staysText(verdict, words) {
    await shown(page, verdict);
    assert((await page.locator("h1").textContent()).includes(name));
    assert((await page.locator("aside").textContent()).includes(words));
    assert.equal(await page.locator("body :is(script, img, code)").count(), 0);
  }
  await search(page, name);
  await page.getByRole("link", { name: "the record in tickets" }).click();
  await staysText("in step", "<script>alert(2)</script>");
  await page.goBack();
  await page.getByRole("link", { name: "the order" }).click();
  await staysText("committed", "onerror");
  const sentences = await page.locator(".step p").allTextContents();
  await search(page, "nothing");
  await page.getByText("No order or key named “nothing” was found").waitFor();
  const traffic = (await Promise.all(seen)).join("\n") + (await page.content());
  assert(!traffic.includes(TOKEN) && !/^(PUT|POST|DELETE) /m.test(traffic));

  const [html, markdown] = ["trace.html", "trace.md"].map((file) => join(deployment.folder, file));
  const { results } = await lockstep(
    "orders",
    "trace",
    name,
    ...deployment.target,
    "--html",
    html,
    "--mermaid",
    markdown,
  );
  const [rendered] = await renderMermaid(browser, readFileSync(markdown, "utf8"));
  for (const { sentence } of results[0].steps) assert(rendered.includes(sentence.replace(/\s/g, "")), sentence);
  const url = pathToFileURL(html).href;
  await visit(browser, url, async (saved) => {
    await saved.goto(url);
    await shown(saved, "committed");
    assert.deepEqual(await saved.locator(".step p").allTextContents(), sentences);
    assert.equal(await saved.locator("body :is(script, img, code)").count(), 0);
  });
});

onConsole("an id's unseen characters are shown, and a search says that it is exact", async (page) => {
  await place("a\u202eb ", "held", { confirm: "manual" });
  await search(page, "a\u202eb ");
  await shown(page, "held");
  assert.match(await page.locator("h1").textContent(), /Order "a\\u\{202e\}b " is held/);
  assert.doesNotMatch(await page.locator("body").textContent(), /\u202e/);
  await search(page, "o1 ");
  await page.getByText("begins or ends with a space").waitFor();
});

onConsole("a live update keeps the focus and the place in a diagram", async (page) => {
  const write = (price) => deployment.call("tickets", "PUT", ["records", "tickets", "busy"], { price });
  await page.locator(".orders").getByRole("link", { name: "held-3", exact: true }).focus();
  await deployment.call("orders", "POST", ["orders", "held-20", "cancel"]);
  await deployment.call("orders", "POST", ["orders", "held-0", "cancel"]);
  await page.locator(".orders").getByRole("link", { name: "held-0", exact: true }).waitFor({ state: "detached" });
  assert.equal(await page.evaluate(() => document.activeElement.textContent), "held-3");

  for (let price = 1; price <= 12; price++) await write(price);
  await search(page, "busy");
  await page.locator("h1", { hasText: "busy is at version 12" }).waitFor();
  await shown(page, "in step");
  await page.locator(".diagram").focus();
  await page.locator(".diagram").evaluate((diagram) => diagram.scrollTo({ top: 100 }));
  await write(13);
  await page.locator("h1", { hasText: "busy is at version 13" }).waitFor();
  await shown(page, "in step");
  assert.equal(await page.evaluate(() => document.activeElement.scrollTop), 100);
});

test("long service names stay within their lanes", async (t) => {
  const [owner, ...replicas] = ["a", "b", "c", "d"].map((letter) => `${letter}verylongnameofaserviceinproduction`);
  const roles = Object.fromEntries(replicas.map((name) => [name, 'replicates = ["tickets"]']));
  const long = await deploy({ [owner]: 'owns = ["tickets"]', ...roles });
  t.after(long.stop);
  await long.call(owner, "PUT", ["records", "tickets", "k"], 1);
  await visit(browser, long.home, async (page) => {
    await page.goto(`${long.home}#collection=tickets&key=k`);
    await page.locator(".lane").nth(8).waitFor();
    const overflowing = (lanes) => lanes.filter((lane) => lane.scrollWidth > lane.parentElement.clientWidth).length;
    assert.equal(await page.locator(".lane").evaluateAll(overflowing), 0);
  });
});

onConsole("what a frozen service or a stopped console last said is marked as stale", async (page, _, trouble) => {
  await place("o2", "committed");
  await search(page, "o2");
  await shown(page, "committed");
  deployment.signal("orders", "SIGSTOP");
  await page.getByRole("alert").getByText("Stale").waitFor();
  await page.getByRole("link", { name: "Console" }).click();
  await page.locator("h1", { hasText: "orders does not answer." }).waitFor();
  assert.match(await page.locator(".orders h2").textContent(), /stale/);
  await search(page, "o2");
  await page.getByText("It is not known whether anything is named “o2”").waitFor();
  await page.getByRole("link", { name: "Console" }).click();
  deployment.signal("orders", "SIGCONT");
  await page.getByText("Nothing is stuck.").waitFor();

  deployment.signal("console", "SIGKILL");
  await page.getByRole("alert").getByText("lockstep console does not answer").waitFor();
  await search(page, "o2");
  await page.getByText("This cannot be shown").waitFor();
  assert.equal(await page.locator(".freshness").textContent(), "not live");
  await page.close();
  for (const error of trouble.splice(0)) assert.match(error, /net::ERR_/);
});
