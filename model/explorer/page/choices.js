// The actions that can happen next: by who acts, with the ways in which one turn can go as one item.

import { count, html, keepingFocus, prose, tags } from "#dom";
import { runLink } from "#place";
import { live } from "#source";

/** What the reader has typed. It outlasts a step and a branch. */
let wanted = "";

/** @template T, K @param {T[]} items @param {(item: T) => K} key */
const grouped = (items, key) => [...new Set(items.map(key))].map((own) => items.filter((item) => key(item) === own));

/** @param {Choice} choice */
function matches({ actor, sentence, variation, fault, flawed, breaks }) {
  const labels = [fault && "fault", flawed && "flawed rule", ...breaks.map((name) => `breaks ${name}`)];
  const text = [actor, sentence, variation, ...labels.filter(Boolean)].join(" ").toLowerCase();
  const words = wanted.toLowerCase().split(/\s+/);
  return words.every((word) => (/^-./.test(word) ? !text.includes(word.slice(1)) : text.includes(word)));
}

/** @param {Scenario} scenario @param {Story} story @param {Run} run */
export function choicesView(scenario, story, run) {
  let step = 0;
  const amount = html("small", {});
  const list = html("div", { class: "actions", tabindex: -1, "data-focus": "choices" });
  const filter = html("input", {
    type: "search",
    value: wanted,
    placeholder: "filter, or -fault",
    "aria-label": "Filter the actions",
    "data-focus": "filter",
  });
  filter.addEventListener("input", () => {
    wanted = filter.value;
    show(step);
  });
  // The second click of a double one would land on an action of the next state.
  list.addEventListener("click", (event) => event.detail > 1 && event.preventDefault());

  /** @param {Choice} choice */
  const isNext = ({ index }) => index === story.path[step];
  /** @param {Choice} choice */
  const rank = (choice) => (isNext(choice) ? 0 : choice.breaks.length > 0 ? 1 : choice.changes ? 2 : 3);

  /** @param {Choice} choice @param {string} look @param {Attributes} attributes @param {(Child | Child[])[]} children */
  function action(choice, look, attributes, ...children) {
    const onward = isNext(choice) ? story : { path: [...story.path.slice(0, step), choice.index] };
    const href = live || isNext(choice) ? runLink(scenario, onward, step + 1) : undefined;
    const classes = `${look} ${isNext(choice) ? "taken" : "other"}`;
    return html(href ? "a" : "span", { href, class: classes, "data-index": choice.index, ...attributes }, ...children);
  }

  /** @param {Choice[]} family The one to spell out is first. */
  function item([head, ...rest]) {
    const [opening, ...effects] = head.sentence.split(": ");
    const spelt = action(
      head,
      "choice",
      {},
      prose(opening),
      effects.length > 0 && html("span", { class: "effects" }, prose(`: ${effects.join(": ")}`)),
      " ",
      tags(head),
      head.breaks.map((name) => html("span", { class: "tag breaks" }, `breaks ${name}`)),
      !head.changes && html("span", { class: "tag" }, "changes nothing"),
      isNext(head) && html("span", { class: "tag next" }, "next in this run"),
    );
    const variations = rest
      .toSorted((a, b) => a.index - b.index)
      .map((choice) => {
        const tone = choice.breaks.length > 0 ? "breaks" : choice.fault ? "fault" : "";
        const title = [choice.sentence, ...choice.breaks.map((name) => `breaks ${name}`)].join("; ");
        return action(choice, `variation ${tone}`, { title, "aria-label": title }, choice.variation);
      });
    return html("li", {}, spelt, variations.length > 0 && html("div", { class: "variations" }, "or", variations));
  }

  /** @param {number} shown */
  function show(shown) {
    step = shown;
    const all = run.choices[step];
    const kept = all.filter(matches).toSorted((a, b) => rank(a) - rank(b));
    const groups = grouped(kept, ({ actor }) => actor).flatMap((own) => [
      html("h3", {}, own[0].actor),
      html("ul", {}, grouped(own, ({ family }) => family).map(item)),
    ]);
    const total = `${kept.length < all.length ? `${kept.length} of ` : ""}${count(all.length, "action")}`;
    amount.textContent = all.length > 0 ? total : "nothing";
    const hint = !live && all.length > 0 && html("p", {}, prose("To branch off, use `lockstep explore`."));
    keepingFocus(() => list.replaceChildren(...groups, hint || ""));
    list.scrollTop = 0;
  }
  const heading = html("div", { class: "heading" }, html("h2", {}, "Can happen next ", amount), filter);
  return { element: html("section", { class: "choices" }, heading, list), show };
}
