// The built binary and a real Chromium. LOCKSTEP_BINARY and LOCKSTEP_CHROMIUM name others than the usual ones.

import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { delimiter, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";

export const root = fileURLToPath(new URL("../../..", import.meta.url));
const target = process.env.CARGO_TARGET_DIR || "target";
const binary = resolve(root, process.env.LOCKSTEP_BINARY || join(target, "debug/lockstep"));

// Each server that a test starts is stopped by a listener of its own.
process.setMaxListeners(50);

/** Long, so that a loaded machine fails no test. */
const PATIENCE = 90_000;

/** Runs a command that ends by itself, and gives its status and its lines of JSON. */
export function lockstep(...words) {
  return new Promise((done, fail) => {
    execFile(binary, [...words, "--json"], (error, stdout) => {
      if (error && ![1, 3].includes(error.code)) return fail(error);
      const lines = stdout.split("\n").filter(Boolean);
      done({ status: error?.code ?? 0, results: lines.map((line) => JSON.parse(line)) });
    });
  });
}

/** What a command that ends by itself prints for people. */
export const printed = (...words) => new Promise((done) => execFile(binary, words, (_, stdout) => done(stdout)));

/** Starts `lockstep explore` on a free port, and waits for the link that it prints. */
export const explore = (words = [], cwd = root) => listen(["explore", ...words], { cwd });

/** Starts a command that serves on a free port, and waits for the first link that it prints to `stream`. */
export async function listen(words, { stream = "stdout", ...options } = {}) {
  const child = spawn(binary, [...words, "--listen", "127.0.0.1:0"], { stdio: ["ignore", "pipe", "pipe"], ...options });
  const ended = once(child, "exit");
  const stop = () => {
    child.kill("SIGKILL");
    return ended;
  };
  process.once("exit", stop);
  child.once("exit", () => process.off("exit", stop));
  for await (const line of createInterface({ input: child[stream], signal: AbortSignal.timeout(PATIENCE) })) {
    const link = /http:[^\s,]+/.exec(line)?.[0];
    if (!link) continue;
    // A server that logs into a full pipe would stall.
    child.stderr.resume();
    return { link, home: new URL("/", link).href, stop, pid: child.pid };
  }
  stop();
  assert.fail(`lockstep ${words[0]} printed no link: ${await text(child.stderr)}`);
}

export function launch() {
  const folders = process.env.PATH.split(delimiter);
  const onPath = ["chromium", "chromium-browser", "google-chrome"].flatMap((name) => folders.map((f) => join(f, name)));
  const executablePath = process.env.LOCKSTEP_CHROMIUM || onPath.find(existsSync);
  assert(executablePath, "Chromium is missing: put it on PATH, or name it in LOCKSTEP_CHROMIUM");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

/** Runs `use` on a new page, and then fails if the console had an error or anything but `home` was asked. */
export async function visit(browser, home, use, options = {}) {
  const context = await browser.newContext({ viewport: { width: 1280, height: 720 }, ...options });
  context.setDefaultTimeout(PATIENCE);
  const trouble = [];
  context.on("console", (message) => message.type() === "error" && trouble.push(message.text()));
  context.on("weberror", (error) => trouble.push(String(error.error())));
  context.on("dialog", (dialog) => trouble.push(`dialog: ${dialog.message()}`) && dialog.dismiss());
  context.on("request", (request) => {
    const url = request.url();
    if (!url.startsWith(home) && !url.startsWith("data:")) trouble.push(`fetched ${url}`);
  });
  try {
    await use(await context.newPage(), trouble);
    assert.deepEqual(trouble, []);
  } finally {
    await context.close();
  }
}

/** Waits until `condition` gives something true. */
export async function until(condition) {
  const deadline = Date.now() + PATIENCE;
  while (!(await condition())) {
    assert(Date.now() < deadline, `never true: ${condition}`);
    await setTimeout(50);
  }
}

/** Waits until the page shows that verdict, with its diagram drawn. */
export async function shown(page, verdict) {
  await page.locator(".verdict .badge", { hasText: verdict }).waitFor();
  await page.locator(".steps .life").first().waitFor({ state: "attached" });
}

/** Renders each diagram of a Markdown text with the Mermaid package, and gives the text of each without its spaces. */
export async function renderMermaid(browser, markdown) {
  const page = await browser.newPage();
  try {
    await page.addScriptTag({ path: join(root, "model/explorer/node_modules/mermaid/dist/mermaid.min.js") });
    const sources = [...markdown.matchAll(/^```mermaid\n(.*?)^```$/gms)].map(([, source]) => source);
    return await page.evaluate(async (sources) => {
      const texts = [];
      for (const source of sources) {
        document.body.innerHTML = (await mermaid.render(`diagram${texts.length}`, source)).svg;
        texts.push([...document.querySelectorAll("text")].map((line) => line.textContent.replace(/\s/g, "")).join(""));
      }
      return texts;
    }, sources);
  } finally {
    await page.close();
  }
}
