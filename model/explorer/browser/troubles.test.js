// Each member of `/v1/status` must show in both `lockstep status` and the console. The test takes the members from a
// real server's OpenAPI description, so a new one fails it until it is shown, or is listed here as telling no trouble.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { after, before, test } from "node:test";
import { deploy } from "./deployment.js";
import { launch, listen, printed, visit } from "./rig.js";

/** Members that say what a thing is, or repeat what others say. Each covers all that is inside it. */
const NO_TROUBLE = [
  /^(version|namespace)$/,
  /^services\.(database|gone_back\.service|pruned_until|replicas\.owner_database|orders\.external|captures\.table)$/,
  /^services\.(captures|mirrors)\.sweeps$/,
  /^services\.owns\.erasures\.(version|complete|stream_scrubbed)$/,
  // One order's own troubles are tested on real orders, in `tests/system/console.rs`.
  /^services\.orders\.(oldest|waiting)\.(?!id$)/,
  /^services\.holds\.oldest\.(?!order$)/,
];

/** A switch cannot carry a mark, so it has the value that means trouble, and the words that then appear. */
const SWITCHES = {
  nats_connected: [false, /has lost NATS/],
  "services.replicas.provisional": [true, /has not heard from the owner/],
  "services.captures.snapshot_running": [true, /snapshot running/i],
  "services.mirrors.filling": [true, /filling/i],
};

let browser;
let description;
before(async () => {
  const deployment = await deploy({ tickets: 'owns = ["tickets"]' });
  try {
    description = await deployment.call("tickets", "GET", ["..", "openapi.json"]);
    browser = await launch();
  } finally {
    await deployment.stop();
  }
});
after(() => browser?.close());

/** A status in which every member has a value of its own, and what each value looks like when it is shown. */
function loudStatus(schemas) {
  const marks = new Map();
  function sample(schema, path) {
    if (schema.$ref) return sample(schemas[schema.$ref.split("/").pop()], path);
    const choice = (schema.anyOf ?? schema.oneOf ?? schema.allOf)?.find(({ type }) => type !== "null");
    if (choice && !schema.properties) return sample(choice, path);
    const type = [schema.type].flat().find((type) => type !== "null");
    if (type === "array") return [sample(schema.items, path)];
    if (schema.properties) {
      const member = ([name, inner]) => [name, sample(inner, path ? `${path}.${name}` : name)];
      return Object.fromEntries(Object.entries(schema.properties).map(member));
    }
    if (NO_TROUBLE.some((pattern) => pattern.test(path))) return null;
    const number = 100 + marks.size;
    // Counts are large, since a short queue is no trouble. The console may round a time, but not one of whole days.
    const [value, mark] =
      type === "boolean"
        ? (SWITCHES[path] ?? [true, /an entry in SWITCHES/])
        : type !== "integer"
          ? [`mark${number}`, new RegExp(`mark${number}`)]
          : path.endsWith("seconds")
            ? [number * 86_400, new RegExp(`${number * 86_400}|${number} d`)]
            : [100_000 + number, new RegExp(`100,?${number}`)];
    marks.set(path, mark);
    return value;
  }
  const status = sample(schemas.Status, "");
  // A service whose store fails reports nothing else.
  const [service] = status.services;
  status.services = [
    { ...service, store_error: null },
    { name: "other", store_error: service.store_error },
  ];
  return { status, marks };
}

/** Serves one answer to every request, and gives what each screen makes of it. */
async function screens(t, answer, code = 200) {
  const server = createServer((_, response) => response.writeHead(code).end(JSON.stringify(answer)));
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = ["--url", `127.0.0.1:${server.address().port}`];
  const watcher = await listen(["console", ...url]);
  t.after(() => watcher.stop().then(() => server.close()));
  let console;
  await visit(browser, watcher.home, async (page) => {
    await page.goto(watcher.home);
    await page.locator("h1 .badge", { hasNotText: "Asking" }).waitFor();
    console = (await page.locator("main :is(h1, h2, h3, dt, dd, td)").allTextContents()).join("\n");
  });
  return { status: await printed("status", ...url), console };
}

async function unseen(t, schemas) {
  const { status, marks } = loudStatus(schemas);
  assert(marks.size > 30);
  const missing = ([screen, text]) =>
    [...marks].filter(([, mark]) => !mark.test(text)).map(([path]) => `${screen} does not show ${path}`);
  return Object.entries(await screens(t, status)).flatMap(missing);
}

test("every kind of trouble in a status appears in both the console and lockstep status", async (t) => {
  assert.deepEqual(await unseen(t, description.components.schemas), [], "see impl/cli/operate/diagnosis/signs.rs");
});

test("a new kind that neither shows is noticed", async (t) => {
  const schemas = structuredClone(description.components.schemas);
  schemas.ReplicaStatus.properties.gremlins = { type: "integer" };
  assert.deepEqual(await unseen(t, schemas), [
    "status does not show services.replicas.gremlins",
    "console does not show services.replicas.gremlins",
  ]);
});

test("a replica that is far behind needs attention", async (t) => {
  const services = [{ name: "orders", replicas: [{ collection: "tickets", lag: 100_000 }] }];
  for (const text of Object.values(await screens(t, { nats_connected: true, services }))) {
    assert.match(text, /^Attention:? orders is 100,000 events behind in tickets\./);
  }
});

test("a wrong token is called that", async (t) => {
  const { console } = await screens(t, { code: "unauthorized", detail: "" }, 401);
  assert.match(console, /refuses the token/);
  assert.doesNotMatch(console, /does not answer/);
});
