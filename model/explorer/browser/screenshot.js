// Makes the pictures of the README and the manual.

import { join } from "node:path";
import { deploy, MEAL } from "./deployment.js";
import { explore, launch, root, shown, until, visit } from "./rig.js";

const [server, deployment, browser] = await Promise.all([explore(["timer-releases"]), deploy(), launch()]);
const options = { deviceScaleFactor: 1.5 };
const shoot = (page, name) => page.screenshot({ path: join(root, `docs/${name}.png`) });

async function explorer(page) {
  await page.goto(server.link);
  await shown(page, "Violated");
  await shoot(page, "explorer");
}

async function incident(page) {
  const place = (id, options) => deployment.call("orders", "PUT", ["orders", id], { ...MEAL, ...options });
  await page.goto(deployment.home);
  await place("1041", { confirm: "manual" });
  await until(async () => (await page.locator(".holds tbody tr").count()) === 2);
  deployment.signal("delivery", "SIGKILL");
  await place("1042");
  await place("1043");
  await page.locator(".orders tr", { hasText: "1043" }).getByText("3 s").waitFor();
  await shoot(page, "console");
  await page.getByRole("link", { name: "1042" }).first().click();
  await deployment.start("delivery");
  await shown(page, "committed");
  await page.locator(".verdict .warning").waitFor({ state: "detached" });
  await shoot(page, "trace");
}

try {
  await visit(browser, server.home, explorer, { ...options, viewport: { width: 1280, height: 780 } });
  await visit(browser, deployment.home, incident, options);
} finally {
  await Promise.all([server.stop(), deployment.stop(), browser.close()]);
}
