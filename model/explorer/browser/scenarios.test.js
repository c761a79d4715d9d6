// A reader's own scenarios: files, configurations and those made in the page; the list; and stopping a search.

import assert from "node:assert/strict";
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { explore, launch, listen, lockstep, shown, until, visit } from "./rig.js";

const folder = mkdtempSync(join(tmpdir(), "lockstep-browser-"));
let browser;
before(async () => {
  browser = await launch();
});
after(() => {
  rmSync(folder, { recursive: true });
  return browser?.close();
});

const write = (name, text) => writeFileSync(join(folder, name), text);

/** Opens the link that a server has printed, and stops that server after the test. */
async function open(t, starting, use, options) {
  const server = await starting;
  t.after(server.stop);
  const start = async (page) => {
    await page.goto(server.link);
    await use(page, server);
  };
  await visit(browser, server.home, start, options);
}

test("a reload shows the verdict of the file as it is now, or what is wrong with it", (t) => {
  write("mine.toml", 'protocol = "reservation"\n');
  return open(t, explore(["mine.toml"], folder), async (page) => {
    await shown(page, "Holds");
    await page.keyboard.press("ArrowLeft");
    write("mine.toml", 'protocol = "reservation"\nflaw = "timer-releases"\n');
    await page.reload();
    await shown(page, "Violated");
    assert.equal(await page.locator("option:checked").textContent(), "Counterexample to atomic");
    await page.getByRole("status").getByText("has changed since the link was made").waitFor();
    write("mine.toml", 'protocol = "reservation"\nordres = 2\n');
    await page.reload();
    await page.getByRole("alert").getByText("did you mean").waitFor();
    await page.getByRole("link", { name: "Scenarios" }).click();
    await page.getByText("Your scenarios cannot be read").waitFor();
    assert.equal(await page.locator("[data-id=mine]").count(), 0);
  });
});

test("a reload shows the verdict of the configuration as it is now", (t) => {
  const configure = (gap) =>
    write(
      "lockstep.toml",
      `nats.url = "nats://127.0.0.1:1"\n[services.orders]\nstore = "sqlite://orders.db"\ngap = "${gap}"\n` +
        'follows = [{ collection = "legacy", stream = "OLD", subjects = ["old"], key = "id", version = "v" }]\n',
    );
  configure("park");
  return open(t, explore(["--config", "lockstep.toml"], folder), async (page) => {
    await shown(page, "Holds");
    configure("redeliver");
    await page.reload();
    await shown(page, "Violated");
  });
});

test("a large file stands apart in the list, takes no built-in's link, and keeps none from being checked", (t) => {
  write("no-abort.toml", 'protocol = "reservation"\norders = 5\nstock = [3, 3, 3]\ncrashes = 3\ninstances = 2\n');
  const starting = listen(["explore", "no-abort.toml"], { cwd: folder, stream: "stderr" });
  return open(t, starting, async (page, server) => {
    const own = page.locator(".group", { hasText: "your scenarios" }).locator("table");
    await own.locator(".running").waitFor();
    assert.deepEqual(await own.locator(".name").allTextContents(), ["no-abort (yours)"]);
    await until(async () => (await page.locator(".badge.violated").count()) >= 4);
    await own.locator(".running").waitFor();
    await page.goto(`${server.home}#scenario=no-abort`);
    await shown(page, "Violated");
  });
});

test("a narrow list shows its verdicts, and Back returns to the place in it", (t) => {
  const narrow = { viewport: { width: 420, height: 720 } };
  async function use(page) {
    const row = page.locator("[data-id=no-outbox]");
    await row.locator(".badge.violated").waitFor();
    const badge = await row.locator(".badge").boundingBox();
    assert(badge.x + badge.width <= 420);
    await row.locator(".name").click();
    await shown(page, "Violated");
    await page.goBack();
    const { y } = await row.boundingBox();
    assert(y > 0 && y < 720, `the row is at ${y}`);
    assert.equal(await page.evaluate(() => document.activeElement.textContent), "no-outbox");
  }
  return open(t, explore(), use, narrow);
});

test("what if: a changed scenario is checked, and saved as a file that checks the same", (t) =>
  open(t, explore(["timer-releases"]), async (page) => {
    await shown(page, "Violated");
    await page.getByRole("button", { name: "What if" }).click();
    await page.locator("[name=crashes]").fill("101");
    await page.getByRole("status").getByText("must be from 0 to 100").waitFor();
    assert.equal(await page.locator("a[download][href]").count(), 0);
    await page.locator("[name=crashes]").fill("1");
    await page.locator("[name=hold_timer]").uncheck();
    await page.getByRole("button", { name: "Check" }).click();
    await shown(page, "Holds");
    assert.match(await page.locator("header").textContent(), /what-if-.*1 crash, no hold timer/);
    assert.match(await page.locator(".verdict .warning").textContent(), /never acts/);

    await page.getByRole("button", { name: "What if" }).click();
    await page.locator("[name=flaw]").selectOption("no-abort");
    await page.locator("[name=stock]").fill("1, 0");
    await page.locator("pre", { hasText: "stock = [1, 0]" }).waitFor();
    const [download] = await Promise.all([page.waitForEvent("download"), page.getByText("Save as a file").click()]);
    const file = join(folder, download.suggestedFilename());
    await download.saveAs(file);
    await page.getByRole("button", { name: "Check" }).click();
    await shown(page, "Violated");
    const [{ counterexample }] = (await lockstep("check", file)).results;
    assert.equal(await page.locator(".step").count(), counterexample.steps.length + 1);
    assert((await page.locator("h1").textContent()).includes(counterexample.facts[0].slice(1)));
  }));

test("Stop ends stateright's run to completion, and the banner covers nothing", (t) =>
  open(t, explore(), async (page, { home, pid }) => {
    const name = (thread) => readFileSync(`/proc/${pid}/task/${thread}/comm`, "utf8");
    const searches = () => {
      try {
        return readdirSync(`/proc/${pid}/task`).filter((thread) => name(thread).startsWith("checker-")).length;
      } catch {
        return undefined; // A thread has ended meanwhile.
      }
    };
    async function search() {
      await theirs.getByRole("button", { name: "Run to completion" }).click();
      const status = () => theirs.evaluate(async () => (await fetch("/.status")).json());
      await until(async () => (await status()).unique_state_count > 100);
    }
    await page.goto(`${home}#scenario=reservation-deep`);
    const opening = page.context().waitForEvent("page");
    await page.getByRole("link", { name: "stateright" }).click();
    const theirs = await opening;
    const [banner, main] = [await theirs.getByRole("note").boundingBox(), await theirs.locator("main").boundingBox()];
    assert(banner.y + banner.height <= main.y);

    await search();
    await Promise.all([theirs.waitForEvent("load"), theirs.getByRole("button", { name: "Stop" }).click()]);
    // The reload has started another, which waits.
    await until(() => searches() === 1);

    await search();
    await theirs.close();
    await page.getByRole("button", { name: "Check" }).click();
    await page.getByRole("button", { name: "Stop" }).click();
    await until(() => searches() === 0);
  }));
