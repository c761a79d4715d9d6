// Makes the README's picture.

import { join } from "node:path";
import { explore, launch, root, shown, visit } from "./rig.js";

const server = await explore(["timer-releases"]);
const browser = await launch();
try {
  const shoot = async (page) => {
    await page.goto(server.link);
    await shown(page, "Violated");
    await page.screenshot({ path: join(root, "docs/explorer.png") });
  };
  await visit(browser, server.home, shoot, { deviceScaleFactor: 1.5 });
} finally {
  server.stop();
  await browser.close();
}
