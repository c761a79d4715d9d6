// The sequence diagram's SVG. Every label has a row of its own, so no two can overlap.
//
// A message crosses to its receiver in the step that sends it, waits beside the receiver's lane, and turns into
// the lane in each step that delivers it. A copy that is sent meanwhile joins its line.

import { svg } from "#dom";
import { bar, cross, head, icon, line, ring } from "#glyphs";

const ROW = 21;
const UNLABELLED_ROW = 10;
const FIRST_TRACK = 16;
const NEXT_TRACK = 7;

/**
 * @typedef {object} Row One event, and its place in the diagram.
 * @property {Arrow | Mark} event
 * @property {number} step
 * @property {number} offset From the top of its step to its line.
 * @property {string} label
 * @property {Row} [previous] The same message's last event.
 * @property {Row} [next]
 */

/** @param {Row} row */
const isSend = ({ event }) => event.kind === "send";

/** Stacks each step's events. @param {Drawn[]} frames */
export function stack(frames) {
  /** @type {Row[]} */
  const rows = [];
  /** @type {Map<number | null, Row>} */
  const latest = new Map();
  const heights = frames.map(({ events }, step) => {
    let height = 0;
    for (const event of events) {
      /** @type {Row} */
      const row = { event, step, offset: 0, label: event.label };
      if (event.type === "arrow") {
        row.previous = latest.get(event.message);
        if (row.previous) row.previous.next = row;
        if (event.message !== null) latest.set(event.message, row);
        if (event.remark) row.label += ` (${event.remark})`;
        else if (row.previous && row.previous === rows.at(-1)) row.label = "";
      }
      height += row.label ? ROW : UNLABELLED_ROW;
      // An arrow's label stands above its line, and any other beside it.
      row.offset = event.type === "mark" || (row.previous && row.label && !isSend(row)) ? height - 8 : height - 1;
      rows.push(row);
    }
    return height + 10;
  });
  return { rows, heights };
}

/** @param {Arrow} arrow */
function look({ kind, late, repeated }) {
  if (kind === "read" || kind === "write" || kind === "prune") return kind;
  if (kind === "lose") return "lost";
  return repeated ? "repeated" : late ? "late" : "message";
}

const ruler = /** @type {CanvasRenderingContext2D} */ (document.createElement("canvas").getContext("2d"));

/**
 * Draws into `canvas`, and gives each event's groups.
 * @param {SVGSVGElement} canvas @param {Lane[]} lanes @param {Row[]} rows @param {number[]} tops Of each step.
 */
export function draw(canvas, lanes, rows, tops) {
  const { width, height } = canvas.getBoundingClientRect();
  const { fontSize, fontFamily } = getComputedStyle(canvas);
  ruler.font = `${fontSize} ${fontFamily}`;
  /** @param {number} lane */
  const xOf = (lane) => Math.round(((lane + 0.5) * width) / lanes.length) + 0.5;
  /** @param {Row} row */
  const yOf = (row) => Math.round(tops[row.step] + row.offset) + 0.5;

  /**
   * Centres a label in the first gap between lanes from `near` towards `far`. One that does not fit runs past `far`.
   * @param {string} label @param {number} near @param {number} far @param {number} y
   */
  function text(label, near, far, y) {
    const half = ruler.measureText(label).width / 2;
    const centre =
      near + Math.sign(far - near) * Math.max(half + 6, Math.min(Math.abs(far - near), width / lanes.length) / 2);
    const x = Math.max(half + 3, Math.min(centre, width - half - 3));
    return label && svg("text", { x, y, "text-anchor": "middle" }, label);
  }

  /** Where each message waits. @type {Map<number | null, { side: string, depth: number, x: number, until: number }>} */
  const tracks = new Map();
  /** @param {string | undefined} side Of a lane. @param {number} y */
  const depthsTaken = (side, y) =>
    [...tracks.values()].filter((track) => track.side === side && track.until >= y).map(({ depth }) => depth);

  /** @param {Row} row @param {Arrow} arrow @param {number} direction */
  function claimTrack(row, arrow, direction) {
    let last = row;
    while (last.next) last = last.next;
    const side = `${arrow.to} ${direction}`;
    const taken = depthsTaken(side, yOf(row));
    let depth = FIRST_TRACK;
    while (taken.includes(depth)) depth += NEXT_TRACK;
    tracks.set(arrow.message, { side, depth, x: xOf(arrow.to) - direction * depth, until: yOf(last) });
  }

  /** Its label comes last, as a mark's does. @param {Row} row @param {Arrow} arrow */
  function arrowShapes(row, arrow) {
    const [from, to, y] = [xOf(arrow.from), xOf(arrow.to), yOf(row)];
    const direction = to < from ? -1 : 1;
    const bend = 5 * direction;
    const tip = [head(to, y, direction), arrow.repeated && head(to - 6 * direction, y, direction)];
    if (isSend(row) && !row.previous) claimTrack(row, arrow, direction);
    const track = tracks.get(arrow.message);
    if (!track) {
      // A database is at the outer end of its arrows, where a long label is least in the way.
      const label = arrow.kind === "write" ? text(row.label, from, to, y - 6) : text(row.label, to, from, y - 6);
      if (arrow.kind === "lose") return [line(`M${from} ${y}H${to - 4 * bend}`), cross(to - 4 * bend, y), label];
      return [line(`M${from} ${y}H${to - bend}`), ...tip, label];
    }

    const { x } = track;
    const outermost = x - direction * (Math.max(...depthsTaken(track.side, y)) - track.depth);
    const down = row.previous ? `M${x} ${yOf(row.previous) + (isSend(row.previous) ? 5 : -5)}V${y - 5}` : "";
    if (isSend(row)) {
      const label = text(row.label, outermost, from, y - 6);
      if (!row.next) return [line(`${down && `${down}V${y}`}M${from} ${y}H${x}`), ring(x, y), label];
      return [line(`${down && `${down}V${y + 5}`}M${from} ${y}H${x - bend}q${bend} 0 ${bend} 5`), label];
    }
    const label = text(row.label, outermost - 3 * direction, outermost - bend, y + 4);
    if (arrow.kind === "lose") return [line(down), cross(x, y), label];
    if (arrow.kind === "prune") return [line(`${down}V${y}`), bar(x, y), label];
    return [line(`${down}q0 5 ${bend} 5H${to - bend}`), ...tip, label];
  }

  /** @param {Row} row @param {Mark} mark */
  function markShapes(row, mark) {
    const [x, y] = [xOf(mark.lane), yOf(row)];
    const direction = x + ruler.measureText(row.label).width + 20 > width ? -1 : 1;
    return [icon(mark.kind, x, y), text(row.label, x + 7 * direction, x + 8 * direction, y + 4)];
  }

  const groups = rows.map((row) => {
    const { event } = row;
    const shapes = event.type === "arrow" ? arrowShapes(row, event) : markShapes(row, event);
    const attributes =
      event.type === "arrow"
        ? { class: `event ${look(event)}`, "data-kind": event.kind, "data-message": event.message ?? undefined }
        : { class: `event ${event.kind}` };
    const label = shapes.pop();
    return [svg("g", attributes, shapes), svg("g", attributes, label)];
  });
  const lifelines = lanes.map(({ kind }, lane) =>
    svg("path", { class: `life ${kind}`, d: `M${xOf(lane)} 0V${height}` }),
  );
  // Labels come last, so that no line runs over one.
  canvas.replaceChildren(...lifelines, ...groups.map(([shapes]) => shapes), ...groups.map(([, label]) => label));
  return groups;
}
