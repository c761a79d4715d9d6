// The Markdown export, in the Mermaid package itself.

import assert from "node:assert/strict";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { launch, lockstep, renderMermaid } from "./rig.js";

test("Mermaid renders every counterexample, with each of its sentences", async (t) => {
  const folder = mkdtempSync(join(tmpdir(), "lockstep-browser-"));
  const browser = await launch();
  t.after(() => browser.close());
  t.after(() => rmSync(folder, { recursive: true }));
  const [file, odd] = [join(folder, "all.md"), join(folder, "<b>end; %%{x}%% #1 `é`.toml")];
  writeFileSync(odd, 'protocol = "reservation"\nflaw = "timer-releases"\n');
  const broken = (await lockstep("scenarios")).results.filter(({ expect }) => expect).map(({ name }) => name);
  const { results } = await lockstep("check", ...broken, odd, "--mermaid", file);

  const rendered = await renderMermaid(browser, readFileSync(file, "utf8"));
  assert.equal(rendered.length, broken.length + 1);
  for (const [index, { scenario, counterexample }] of results.entries()) {
    for (const sentence of [scenario, ...counterexample.steps, ...counterexample.facts]) {
      assert(rendered[index].includes(sentence.replace(/\s/g, "")), `${scenario} lacks "${sentence}"`);
    }
  }
  await assert.rejects(renderMermaid(browser, "```mermaid\nsequenceDiagram\nA-B\n```"), /line 2/);
});
