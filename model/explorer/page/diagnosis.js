// What the processes' statuses come to: which services there are, what keeps each from working, and why orders wait.

import { count } from "#dom";

/** An order that has waited for a participant for less than this is only on its way. */
const STUCK_AFTER = 2000;

/** When this page first saw each order in its state. A status does not say when an order was decided. @type {Map<string, number>} */
let firstSeen = new Map();

/**
 * @typedef {{ process: Process, status: ServiceStatus }} Instance
 * @typedef {object} Service
 * @property {string} name
 * @property {Instance[]} instances
 * @property {ServiceStatus} status The best that is known of its store.
 * @property {boolean} isCurrent Whether that is from an instance that answers.
 * @property {string} [down] Why no instance can work, as what follows its name in a sentence.
 * @typedef {{ who: string, what: string, why: string, seconds?: number | null, key?: { collection: string, key: string } }} Problem
 */

/** @param {Instance} instance */
function handicap({ process, status }) {
  if (process.problem) return "does not answer";
  if (status.store_error) return "cannot use its store";
  return process.status?.nats_connected ? undefined : "has lost NATS";
}

/** @param {Process[]} processes @returns {Service[]} */
export function services(processes) {
  const all = processes.flatMap((process) => process.status?.services.map((status) => ({ process, status })) ?? []);
  return [...new Set(all.map(({ status }) => status.name))].map((name) => {
    const instances = all.filter(({ status }) => status.name === name);
    const current = instances.find(({ process, status }) => !process.problem && !status.store_error);
    const down = instances.every(handicap) ? handicap(current ?? instances[0]) : undefined;
    return { name, instances, status: (current ?? instances[0]).status, isCurrent: Boolean(current), down };
  });
}

/** @param {Process} process @returns {Problem[]} */
function ofProcess({ url, status, age, problem }) {
  const who = status?.services.map(({ name }) => name).join(", ") ?? url;
  if (problem) return [{ who, what: "does not answer", why: problem, seconds: age }];
  if (!status) return [];
  const lost = status.nats_connected ? [] : [{ who, what: "has lost NATS", why: `${url} is not connected` }];
  const own = status.services.flatMap(({ name: who, store_error, stalls, mismatches, warnings }) => [
    ...(store_error ? [{ who, what: "cannot use its store", why: store_error }] : []),
    ...stalls.map(({ task, collection, cause, seconds }) => {
      return { who, what: `cannot ${task}${collection ? ` (${collection})` : ""}`, why: cause, seconds };
    }),
    ...(mismatches ?? []).map((why) => ({ who, what: "has met a wrong database", why })),
    ...(warnings ?? []).map(({ message }) => ({ who, what: "has a warning", why: message })),
  ]);
  return [...lost, ...own];
}

/** @param {Service} service @returns {Problem[]} */
function ofStore({ name: who, status: { replicas, orders } }) {
  const disputed = (orders?.doubtful ?? 0) + (orders?.contradicted ?? 0);
  const resolve = "They are doubtful or contradicted, and end by recovery or by lockstep orders resolve.";
  return [
    ...(disputed ? [{ who, what: `has ${count(disputed, "order")} in dispute`, why: resolve }] : []),
    ...replicas.flatMap(({ collection, dead_letters, parked, diverged_keys }) =>
      [
        dead_letters > 0 && {
          who,
          what: `has ${count(dead_letters, "dead letter")} of ${collection}`,
          why: `Some events cannot be applied. lockstep dead-letters list ${who} says why.`,
        },
        parked > 0 && {
          who,
          what: `has ${count(parked, "event")} of ${collection} parked`,
          why: "An earlier version has not arrived.",
        },
        ...(diverged_keys ?? []).map(({ key, how }) => {
          return { who, what: `has diverged in ${collection}`, why: how, key: { collection, key } };
        }),
      ].filter((problem) => problem !== false),
    ),
  ];
}

/** @param {Process[]} processes @param {Service[]} known */
export const problems = (processes, known) => [...processes.flatMap(ofProcess), ...known.flatMap(ofStore)];

/** Why a participant has not answered, as what follows its name. @param {string} name @param {Service[]} known */
export function silence(name, known) {
  const service = known.find((other) => other.name === name);
  if (!service) return "has not answered, and is in no process that answers here";
  const [stall] = service.instances.flatMap(({ status }) => status.stalls);
  if (service.status.mismatches?.length) return "has met a wrong database";
  return service.down ?? (stall ? `cannot ${stall.task}` : "runs, and has not answered yet");
}

/** The unfinished orders that are known by name, those that need someone first. @param {Service[]} known */
export function unfinished(known) {
  const coordinator = known.find(({ status }) => status.orders);
  if (!coordinator) return { total: 0, orders: [] };
  const asked = coordinator.instances.find(({ status }) => status === coordinator.status)?.process;
  const listed = [...(asked?.waiting ?? []), ...(coordinator.status.orders?.oldest ?? [])];
  // What a coordinator said before it fell silent has not aged since.
  const now = Date.now() - (asked?.problem ? 1000 * (asked.age ?? 0) : 0);

  /** @param {OrderSummary} order */
  const key = (order) => `${order.return ?? order.state} ${order.id}`;
  firstSeen = new Map(listed.map((order) => [key(order), firstSeen.get(key(order)) ?? now]));

  /** @param {OrderSummary} order */
  function judge(order) {
    const { doubtful, contradicted_by, waits_for, expires_at } = order;
    const age = now - Date.parse(order.created_at);
    const base = { order, seconds: Math.floor(age / 1000), state: order.return ?? order.state };
    const operator = { ...base, isStuck: true, tone: "bad", on: ["an operator"] };
    if (doubtful) return { ...operator, why: "a restore may have lost its decision" };
    if (contradicted_by) return { ...operator, why: `${contradicted_by.join(", ")} cannot follow its decision` };
    if (waits_for.length === 0) {
      return { ...base, isStuck: false, tone: "neutral", on: ["its client"], why: `it is held until ${expires_at}` };
    }
    const isDown = known.some(({ name, down }) => down && (name === coordinator?.name || waits_for.includes(name)));
    const waited = order.state === "reserving" ? age : now - (firstSeen.get(key(order)) ?? now);
    const isStuck = isDown || waited > STUCK_AFTER;
    const causes = waits_for.map((name) => `${name} ${silence(name, known)}`);
    const why = coordinator?.down ? `${coordinator.name} ${coordinator.down}` : causes.join("; ");
    return { ...base, isStuck, tone: isStuck ? "waiting" : "neutral", on: waits_for, why };
  }
  const orders = [...new Map(listed.map((order) => [order.id, order])).values()].map(judge);
  return {
    total: Math.max(coordinator.status.orders?.unfinished ?? 0, orders.length),
    orders: orders.toSorted((a, b) => Number(b.isStuck) - Number(a.isStuck) || b.seconds - a.seconds),
  };
}
