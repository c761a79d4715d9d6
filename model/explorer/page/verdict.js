// What is known of a scenario. Only a finished search may say "holds".

import { button, count, html, prose } from "#dom";
import { link } from "#place";
import { live, setChecking } from "#source";

/** @param {Scenario} scenario */
export function verdictBadge({ report, searched }) {
  if (searched !== null) return html("span", { class: "badge running" }, "Checking");
  if (!report) return html("span", { class: "badge unknown" }, "Not checked");
  const words = { holds: "Holds", violated: "Violated", incomplete: "Unfinished" };
  return html("span", { class: `badge ${report.verdict}` }, words[report.verdict]);
}

/** How far the search went. @param {Scenario} scenario */
export function extent({ report, searched }) {
  if (searched !== null) return `${count(searched, "state")} so far`;
  if (!report) return "";
  return report.exhausted ? `all ${count(report.states, "state")}` : `stopped after ${count(report.states, "state")}`;
}

/** Why the result is not what it seems, or not the one that the scenario asks for. @param {Scenario} scenario */
export function surprise({ report }) {
  if (report?.vacuous) return "The flawed rule never acts within these bounds, so this verdict says nothing about it.";
  if (!report || report.ok || report.verdict === "incomplete") return "";
  if (report.expect) return `The expected violation of \`${report.expect}\` was not found.`;
  if (report.verdict === "violated") return "";
  const missed = report.witnesses.filter((witness) => !witness.reached).map((witness) => `\`${witness.name}\``);
  return `No run reaches ${missed.join(", ")}, so this proves less than it seems to.`;
}

/** Each property's result over all runs. @param {Scenario} scenario */
export function findings({ id, claims, report }) {
  return claims.map(({ name, meaning }) => {
    const finding = report?.properties.find((property) => property.name === name);
    const result = finding?.result ?? "unknown";
    const href = finding?.path ? link({ scenario: id, path: finding.path }) : undefined;
    const title = `${result === "unknown" ? "Not known, because no search has finished" : result}: ${meaning}`;
    return html(href ? "a" : "span", { class: `chip ${result}`, href, title }, name);
  });
}

/** @param {Scenario} scenario */
function headline({ report, searched, deep }) {
  if (searched !== null) return "The check is unfinished. Nothing is proved until it ends.";
  if (!report) return deep ? "This check takes minutes, so it waits for you to start it." : "No check has run yet.";
  if (report.counterexample) {
    const [fact] = report.counterexample.facts;
    return fact ? `${fact[0].toUpperCase()}${fact.slice(1)}.` : "A run breaks a property.";
  }
  if (report.verdict === "holds") return "Every property holds, in every run within these bounds.";
  return "The check is unfinished: it found no violation, and that proves nothing.";
}

/** @param {Scenario} scenario */
function cause({ id, flaw, about, report }) {
  if (!flaw) return prose(about);
  const found = report?.counterexample;
  const steps = (found?.flawed ?? []).flatMap((index, nth) => [
    nth ? ", " : " It acts in ",
    html("a", { href: link({ scenario: id, path: found?.path, step: index + 1 }) }, `step ${index + 1}`),
  ]);
  const rule = prose(`${flaw.rule.replace(/\.$/, "")}.`);
  return [html("span", { class: "tag flaw" }, "flawed rule"), " ", ...rule, ...steps, steps.length > 0 && "."];
}

/** @param {Scenario} scenario */
function control({ id, report, searched }) {
  if (searched !== null) return button("Stop", () => setChecking(id, false));
  return live && (!report || report.verdict === "incomplete") && button("Check", () => setChecking(id, true));
}

/** The top of a scenario's page. @param {Scenario} scenario */
export function banner(scenario) {
  const warning = surprise(scenario);
  return html(
    "section",
    { class: "verdict", "aria-label": "Verdict" },
    html(
      "div",
      {},
      html("h1", {}, verdictBadge(scenario), " ", prose(headline(scenario)), " ", control(scenario)),
      html("p", {}, prose(scenario.report?.counterexample?.conclusion ?? "")),
      html("p", {}, cause(scenario)),
      warning && html("p", { class: "warning" }, prose(warning)),
    ),
    html(
      "div",
      { class: "findings" },
      html("h2", {}, "In all runs ", html("small", {}, extent(scenario))),
      html("div", { class: "chips" }, findings(scenario)),
    ),
  );
}
