// The example's services, each in a process of its own, on a real nats-server, and a console that watches them.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";
import { listen } from "./rig.js";

export const TOKEN = "a-token-that-the-browser-never-sees";
export const MEAL = {
  lines: [
    { participant: "store", pool: "burgers" },
    { participant: "delivery", pool: "agents" },
  ],
};
const ROLES = {
  tickets: 'owns = ["tickets"]',
  orders: 'replicates = ["tickets"]\ncoordinates = ["store", "delivery"]',
  store: "participant = true",
  delivery: "participant = true",
};

async function startNats(folder) {
  const env = { PATH: `${process.env.PATH}${delimiter}/usr/sbin` };
  const words = ["-js", "-a", "127.0.0.1", "-p", "-1", "-sd", folder];
  const child = spawn(process.env.LOCKSTEP_NATS_SERVER || "nats-server", words, {
    env,
    stdio: ["ignore", "ignore", "pipe"],
  });
  process.once("exit", () => child.kill());
  await once(child, "spawn");
  for await (const line of createInterface({ input: child.stderr })) {
    const address = /client connections on (\S+)/.exec(line)?.[1];
    if (!address) continue;
    child.stderr.resume();
    return { address, stop: () => child.kill() };
  }
  assert.fail("nats-server did not start");
}

/** A port that stays ours while the process behind it comes back on another. */
async function frontDoor(target) {
  const server = createServer((outer) => {
    const inner = connect(new URL(target().home).port, "127.0.0.1");
    for (const [one, other] of [
      [outer, inner],
      [inner, outer],
    ]) {
      one.on("error", () => other.destroy()).pipe(other);
    }
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return `http://127.0.0.1:${server.address().port}`;
}

/** Other `roles` than the example's get no stock. */
export async function deploy(roles = ROLES) {
  const folder = mkdtempSync(join(tmpdir(), "lockstep-console-"));
  const nats = await startNats(folder);
  const config = join(folder, "lockstep.toml");
  const services = Object.entries(roles).map(
    ([name, role]) => `[services.${name}]\nstore = "sqlite://${name}.db"\n${role}\n`,
  );
  const settings = `token = "${TOKEN}"\nnats.url = "nats://${nats.address}"\ntiming.order_deadline = "10m"\n`;
  writeFileSync(config, settings + services.join(""));

  const running = {};
  async function start(name) {
    running[name] = await listen(["serve", "--config", config, "--service", name]);
  }
  async function call(name, method, path, body) {
    const request = { method, headers: { authorization: `Bearer ${TOKEN}` }, body: JSON.stringify(body) };
    const query = path[0] === "orders" && method === "PUT" ? "?wait=0" : "";
    const response = await fetch(`${running[name].home}v1/${path.map(encodeURIComponent).join("/")}${query}`, request);
    assert(response.ok, `${method} ${path}: ${response.status}`);
    return response.json();
  }
  await Promise.all(Object.keys(roles).map(start));
  const units = (letter) => ({ units: Array.from({ length: 40 }, (_, number) => `${letter}${number + 1}`) });
  if (roles === ROLES) {
    await call("store", "POST", ["stock", "store", "burgers"], units("p"));
    await call("delivery", "POST", ["stock", "delivery", "agents"], units("a"));
  }

  const urls = await Promise.all(Object.keys(roles).map((name) => frontDoor(() => running[name])));
  const target = ["--config", config, "--url", urls.join()];
  running.console = await listen(["console", ...target]);
  return {
    folder,
    target,
    home: running.console.home,
    start,
    call,
    signal: (name, signal) => process.kill(running[name].pid, signal),
    async stop() {
      await Promise.all(Object.values(running).map(({ stop }) => stop()));
      nats.stop();
      rmSync(folder, { recursive: true, maxRetries: 5 });
    },
  };
}
