// The built binary and a real Chromium. LOCKSTEP_BINARY and LOCKSTEP_CHROMIUM name others than the usual ones.

import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { delimiter, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";

export const root = fileURLToPath(new URL("../../..", import.meta.url));
const target = process.env.CARGO_TARGET_DIR || "target";
const binary = resolve(root, process.env.LOCKSTEP_BINARY || join(target, "debug/lockstep"));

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

/** Starts `lockstep explore` on a free port, and waits for the link that it prints. */
export async function explore(words = [], cwd = root) {
  const options = { cwd, stdio: ["ignore", "pipe", "pipe"] };
  const child = spawn(binary, ["explore", "--listen", "127.0.0.1:0", ...words], options);
  const stop = () => child.kill();
  process.once("exit", stop);
  child.once("exit", () => process.off("exit", stop));
  for await (const line of createInterface({ input: child.stdout, signal: AbortSignal.timeout(PATIENCE) })) {
    const link = /http:\S+$/.exec(line)?.[0];
    if (link) return { link, home: new URL("/", link).href, stop };
  }
  stop();
  assert.fail(`lockstep explore printed no link: ${await text(child.stderr)}`);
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
  const context = await browser.newContext({ viewport: { width: 1280, height: 800 }, ...options });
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

/** Waits until the page shows that verdict, with its diagram drawn. */
export async function shown(page, verdict) {
  await page.locator(".verdict .badge", { hasText: verdict }).waitFor();
  await page.locator(".steps .life").first().waitFor({ state: "attached" });
}
