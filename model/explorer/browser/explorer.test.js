// The Explorer and its saved file, used as a reader uses them.

import assert from "node:assert/strict";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { pathToFileURL } from "node:url";
import { explore, launch, lockstep, shown, visit } from "./rig.js";

const folder = mkdtempSync(join(tmpdir(), "lockstep-browser-"));
let browser;
before(async () => {
  browser = await launch();
});
after(() => {
  rmSync(folder, { recursive: true });
  return browser?.close();
});

/** Starts a server for the length of a test. */
async function serve(t, ...settings) {
  const server = await explore(...settings);
  t.after(server.stop);
  return server;
}

/** Runs `check --html`, and gives the file's address and the reports. */
async function save(...words) {
  const file = join(mkdtempSync(join(folder, "saved-")), "report.html");
  const { results } = await lockstep("check", ...words, "--html", file);
  return { url: pathToFileURL(file).href, reports: results };
}

const at = (page, position) => page.locator(".stepper").getByText(position, { exact: true }).waitFor();
const words = (text) => text.replaceAll("`", "");

/** The page opens on the whole counterexample that `check` prints, and the keys walk through it. */
async function stepThrough(page, { property, steps, conclusion, facts, loop_start, doomed_after, flawed, faults }) {
  await shown(page, "Violated");
  assert((await page.locator("h1").textContent()).includes(words(facts[0]).slice(1)));
  assert((await page.locator(".verdict").textContent()).includes(words(conclusion)));
  assert((await page.locator(".ending").textContent()).includes(`${property} is broken`));
  assert.equal(await page.locator(".step.flawed").count(), flawed.length);
  assert.equal(await page.locator(".step .fault").count(), faults.length);
  assert.equal(await page.locator(".looping").count(), steps.length - (loop_start ?? steps.length));
  assert.equal(
    await page.locator(".turning-point", { hasText: "From here on" }).count(),
    Number(doomed_after !== null),
  );
  const broken = page.locator(".standings .violated", { hasText: property });
  assert.equal(await broken.count(), 1);

  await page.keyboard.press("Home");
  await at(page, "At the start");
  assert((await page.locator(".step").nth(1).boundingBox()).y < 400, "the run begins on the first screen");
  assert.equal(await page.locator(".standings .violated, td.changed, .event:not(.ahead)").count(), 0);
  let changes = 0;
  for (const [index, sentence] of steps.entries()) {
    await page.keyboard.press("ArrowRight");
    const current = await page.locator("[aria-current=step]").textContent();
    assert(current.startsWith(`${index + 1}${words(sentence)}`), current);
    changes += await page.locator("td.changed").count();
  }
  assert(changes > 0);
  assert.equal(await page.locator(".event.ahead").count(), 0);

  await page.keyboard.press("ArrowLeft");
  await page.reload();
  await at(page, `After step ${steps.length - 1} of ${steps.length}`);
}

for (const [name, kind] of [
  ["no-version-check", "replication, safety"],
  ["duplicate-never-acked", "replication, liveness"],
  ["timer-releases", "reservation, safety"],
  ["no-abort", "reservation, liveness"],
]) {
  test(`${name} (${kind}) can be read, stepped, branched and reloaded, and read from a file`, async (t) => {
    const { url, reports } = await save(name);
    const { counterexample } = reports[0];
    const server = await serve(t, [name]);

    await visit(browser, server.home, async (page) => {
      await page.goto(server.link);
      await stepThrough(page, counterexample);

      const other = page.locator("a.choice.other");
      while ((await other.count()) === 0) await page.keyboard.press("ArrowLeft");
      const [origin, offered] = [page.url(), await other.first().textContent()];
      await other.first().click();
      await page.locator("select", { hasText: "Your own run" }).waitFor();
      assert(offered.startsWith(await page.locator("[aria-current=step] p").textContent()));
      const branch = await page.locator("main").textContent();
      await page.reload();
      await shown(page, "Violated");
      assert.equal(await page.locator("main").textContent(), branch);
      await page.goBack();
      await page.locator("select", { hasNotText: "Your own run" }).waitFor();
      assert.equal(page.url(), origin);
    });

    await visit(browser, url, async (page) => {
      await page.goto(url);
      await stepThrough(page, counterexample);
      assert.equal(await page.locator("a.choice.other").count(), 0);
    });
  });
}

test("an action that will break a property says so, and then has", async (t) => {
  const server = await serve(t, ["timer-releases"]);
  await visit(browser, server.home, async (page) => {
    await page.goto(server.link);
    await shown(page, "Violated");
    await page.keyboard.press("ArrowLeft");
    await page.locator(".standings .holds", { hasText: "atomic" }).waitFor();
    await page.locator("a.choice", { hasText: "breaks atomic" }).first().click();
    await page.locator(".standings .violated", { hasText: "atomic" }).waitFor();
    assert((await page.locator(".standings .warning").count()) > 0);
  });
});

test("the list has every scenario, and a sound one shows its witnesses", async (t) => {
  const file = join(folder, "small.toml");
  writeFileSync(file, 'protocol = "reservation"\n');
  const server = await serve(t, [file]);
  const { reports } = await save(file);
  const builtIn = (await lockstep("scenarios")).results;
  await visit(browser, server.home, async (page) => {
    await page.goto(server.link);
    await shown(page, "Holds");
    await page.getByRole("link", { name: "Scenarios" }).click();
    const row = page.locator("tr", { hasText: "small" }).first();
    await row.waitFor();
    assert.equal(await page.locator(".name").count(), builtIn.length + 1);
    assert.equal(await row.locator(".chip.holds").count(), reports[0].properties.length);
    assert.equal(await page.locator("tr", { hasText: "takes minutes" }).locator(".holds, .running").count(), 0);
    await row.getByRole("link", { name: "commit", exact: true }).click();
    await shown(page, "Holds");
    assert.match(await page.locator("option:checked").textContent(), /^Witness: commit/);
  });
});

test("an unfinished check says so, and claims no property", async (t) => {
  const deep = (await lockstep("scenarios")).results.find(({ deep }) => deep).name;
  async function claimsNothing(page, verdict) {
    await shown(page, verdict);
    assert.match(await page.locator("h1").textContent(), /unfinished/);
    assert.equal(await page.locator(".findings .holds").count(), 0);
    assert((await page.locator(".findings .unknown").count()) > 0);
  }

  const server = await serve(t);
  await visit(browser, server.home, async (page) => {
    await page.goto(`${server.home}#scenario=${deep}`);
    await page.getByRole("button", { name: "Check" }).click();
    await claimsNothing(page, "Checking");
    await page.getByRole("button", { name: "Stop" }).click();
    await claimsNothing(page, "Unfinished");
  });

  const { url } = await save(deep, "--max-states", "100");
  await visit(browser, url, async (page) => {
    await page.goto(url);
    await claimsNothing(page, "Unfinished");
  });
});

test("a scenario named like a script stays text", async (t) => {
  const name = "<script>alert(1)<\\script><!--<script><img src=x onerror=alert(2)> #&%41\"'é";
  const file = join(folder, `${name}.toml`);
  const about = "</script><script>alert(3)</script>";
  writeFileSync(file, `protocol = "reservation"\nflaw = "timer-releases"\nabout = "${about}"\n`);
  async function staysText(page, link) {
    await page.goto(link);
    await shown(page, "Violated");
    assert((await page.locator("header strong").textContent()).includes(name));
    await page.getByRole("link", { name: "Scenarios" }).click();
    await page.locator(".name", { hasText: name }).waitFor();
    await page.getByText(about).waitFor();
    assert.equal(await page.locator("body :is(script, img)").count(), 0);
  }

  const server = await serve(t, [file]);
  await visit(browser, server.home, (page) => staysText(page, server.link));
  const { url } = await save(file);
  await visit(browser, url, (page) => staysText(page, url));
});

test("a link that names nothing says why", async (t) => {
  const server = await serve(t);
  await visit(browser, server.home, async (page, trouble) => {
    for (const [fragment, why] of [
      ["scenario=nothing", 'no scenario named "nothing"'],
      ["scenario=timer-releases&path=one", '"one" where a number belongs'],
      ["scenario=timer-releases&path=0.99", "step 2 of the path takes action 99"],
    ]) {
      await page.goto(`${server.home}#${fragment}`);
      await page.getByRole("alert").getByText(why).waitFor();
    }
    assert.match(trouble.pop(), /status of 400/);
  });
});

test("stateright's Explorer opens on the same step, whatever the working folder holds", async (t) => {
  mkdirSync(join(folder, "ui"));
  writeFileSync(join(folder, "ui/index.htm"), "another project's page");
  const { counterexample } = (await lockstep("check", "timer-releases")).results[0];
  const server = await serve(t, ["timer-releases"], folder);
  await visit(browser, server.home, async (page) => {
    await page.goto(server.link);
    await shown(page, "Violated");
    await page.keyboard.press("ArrowLeft");
    const opening = page.context().waitForEvent("page");
    await page.getByRole("link", { name: "stateright" }).click();
    const theirs = await opening;
    await theirs.locator(".path-list .is-selected-state", { hasText: counterexample.steps.at(-2) }).waitFor();
    assert.equal(await theirs.locator(".path-list li").count(), counterexample.steps.length + 2);
    assert.match(await theirs.getByRole("note").textContent(), /has the verdicts/);
  });
});
