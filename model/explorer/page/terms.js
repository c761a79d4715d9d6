// The words of a run that a newcomer cannot know.

import { html } from "#dom";

/** @type {[RegExp, string, string][]} */
const TERMS = [
  [/a stray "/, "a stray request", "is mistaken, stale or from another database, and must change nothing"],
  [/stray(?! ")/, "stray", "is a second instance of tickets, started by mistake on an empty database"],
  [/\bpins?\b|\bpinned\b/, "to pin", "a database is to store its id, and refuse every other from then on"],
  [/provisional/, "provisionally", "means until a running owner says which database is the real one"],
  [/\bv\d+'/, "v1'", "is a version 1 from another history: a restored, a wiped or a second database"],
  [/\bpark(s|ed)\b/, "to park", "a version is to store it until those before it have come"],
  [/tombstone/, "a tombstone", "is the id and the ending that stay of a pruned order"],
  [/\bruling\b/, "a ruling", "is the coordinator's answer to a participant that asks for the decision"],
  [/\bsweep/, "the sweep", "compares the application's table with the records, a page at a time"],
];

/** @param {Run} run */
export function terms({ frames }) {
  const words = frames.flatMap(({ sentence, events, tables }) => [
    sentence,
    ...events.map(({ label }) => label),
    ...tables.flatMap(({ rows }) => rows.flat()),
  ]);
  const used = TERMS.filter(([pattern]) => words.some((text) => pattern.test(text)));
  const items = used.map(([, term, meaning]) => html("li", {}, html("dfn", {}, term), ` ${meaning}.`));
  return items.length > 0 && html("ul", { class: "terms", "aria-label": "Words in this run" }, items);
}
