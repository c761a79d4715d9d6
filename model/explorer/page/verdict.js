// What is known of a scenario. Only a finished search may say "holds".

import { button, count, html, prose, sentence } from "#dom";
import { runLink } from "#place";
import { live, setChecking } from "#source";
import { breaches } from "#story";

/** The focus passes from Check to Stop, and from there to the verdict. */
const FOCUS = { "data-focus": "control" };

/** @param {Scenario} scenario */
export function verdictBadge({ report, searched, failure }) {
  if (failure !== null) return html("span", { class: "badge incomplete" }, "Failed");
  if (searched !== null) return html("span", { class: "badge running" }, "Checking");
  if (!report) return html("span", { class: "badge unknown" }, "Not checked");
  const words = { holds: "Holds", violated: "Violated", incomplete: "Unfinished" };
  if (report.verdict === "holds" && (!report.ok || report.warnings.length > 0)) {
    return html("span", { class: "badge incomplete" }, "Holds, but…");
  }
  return html("span", { class: `badge ${report.verdict}` }, words[report.verdict]);
}

/** How far the search went. @param {Scenario} scenario */
export function extent({ report, searched }) {
  if (searched !== null) return `${count(searched, "state")} so far`;
  if (!report) return "";
  return report.exhausted ? `all ${count(report.states, "state")}` : `stopped after ${count(report.states, "state")}`;
}

/** Why the result is not what it seems, or not the one that the scenario asks for. @param {Scenario} scenario */
export function surprise({ report, failure }) {
  if (failure !== null) return `The check has failed inside Lockstep, which is a bug: ${failure}`;
  if (!report) return "";
  const missed = report.witnesses.filter((witness) => !witness.reached).map((witness) => `\`${witness.name}\``);
  const clauses = [...report.warnings];
  if (!report.ok && report.verdict !== "incomplete" && report.expect) {
    clauses.push(`the expected violation of \`${report.expect}\` was not found`);
  } else if (!report.ok && report.verdict === "holds") {
    clauses.push(`no run reaches ${missed.join(", ")}, so this proves less than it seems to`);
  }
  return clauses.map(sentence).join(" ");
}

/**
 * Each property's result over all runs.
 * @param {Scenario} scenario @param {Standing[]} seen What the run on the page breaks, which a search may not have found.
 */
export function findings(scenario, seen = []) {
  return scenario.claims.map(({ name, meaning }) => {
    const finding = scenario.report?.properties.find((property) => property.name === name);
    const result = seen.some((standing) => standing.name === name) ? "violated" : (finding?.result ?? "unknown");
    const href = finding?.path ? runLink(scenario, { path: finding.path, property: name }) : undefined;
    const title = `${result === "unknown" ? "Not known, because no search has finished" : result}: ${meaning}`;
    return html(href ? "a" : "span", { class: `chip ${result}`, href, title, "data-focus": `finding ${name}` }, name);
  });
}

/** What is known of all runs, for when the one on the page breaks nothing. @param {Scenario} scenario */
function overall({ report, searched, deep, failure }) {
  if (failure !== null) return "There is no verdict.";
  if (searched !== null) return "The check is unfinished. Nothing is proved until it ends.";
  if (!report) return deep ? "This check takes minutes, so it waits for you to start it." : "No check has run yet.";
  if (report.counterexample)
    return `Another run breaks \`${report.counterexample.property}\`. This one breaks nothing.`;
  if (report.verdict !== "holds") return "The check is unfinished: it found no violation, and that proves nothing.";
  if (report.properties.every(({ result }) => result === "holds")) {
    return "Every property holds, in every run within these bounds.";
  }
  return "Every safety property holds within these bounds. This engine does not check liveness.";
}

/** The headline of the run on the page, and the line below it. @param {Scenario} scenario @param {Story} story @param {Standing & { step: number }} [first] */
function headline(scenario, { path, witness, shows }, first) {
  const meaning = scenario.claims.find(({ name }) => name === first?.name)?.meaning;
  const when = first && first.step < path.length ? ` up to step ${first.step}` : "";
  const breach = first && `breaks \`${first.name}\`${when}, the promise that ${meaning}.`;
  if (witness && first) return [`Witness \`${witness}\`: ${shows}.`, `This run also ${breach}`];
  if (first) return [sentence(first.facts[0]), `This ${breach}`];
  return [overall(scenario), witness ? `This run is the witness \`${witness}\`: ${shows}.` : ""];
}

/** @param {Scenario} scenario @param {Story} story @param {Run} run */
function flawedRule(scenario, story, { frames }) {
  if (!scenario.flaw) return null;
  const steps = frames.flatMap(({ flawed }, step) => (flawed ? step : []));
  const links = steps.flatMap((step, nth) => [
    nth ? ", " : " It acts in ",
    html("a", { href: runLink(scenario, story, step) }, `step ${step}`),
  ]);
  const rule = prose(`${scenario.flaw.rule.replace(/\.$/, "")}.`);
  const where = steps.length > 0 ? [...links, "."] : " It does not act in this run.";
  return html("p", { class: "cause" }, html("span", { class: "tag flaw" }, "flawed rule"), " ", rule, where);
}

/** @param {Scenario} scenario */
function control({ id, report, searched }) {
  if (searched !== null) return button("Stop", () => setChecking(id, false), FOCUS);
  return live && (!report || report.verdict === "incomplete") && button("Check", () => setChecking(id, true), FOCUS);
}

/** The top of a scenario's page. @param {Scenario} scenario @param {Story} story @param {Run} run @param {boolean} isEdited Since its link was made. */
export function banner(scenario, story, run, isEdited) {
  const action = control(scenario);
  const warning = surprise(scenario);
  const seen = breaches(run, story);
  const [title, conclusion] = headline(scenario, story, seen[0]);
  return html(
    "section",
    { class: "verdict", "aria-label": "Verdict" },
    html(
      "div",
      {},
      html("p", { class: "about" }, prose(scenario.about)),
      isEdited &&
        html(
          "p",
          { class: "notice", role: "status" },
          "This scenario has changed since the link was made. This is its verdict now.",
        ),
      html("h1", action ? {} : { ...FOCUS, tabindex: -1 }, verdictBadge(scenario), " ", prose(title), " ", action),
      html("p", { class: "conclusion" }, prose(conclusion)),
      flawedRule(scenario, story, run),
      warning && html("p", { class: "warning" }, prose(warning)),
    ),
    html(
      "div",
      { class: "findings chips" },
      html("h2", {}, "In all runs"),
      findings(scenario, seen),
      html("small", {}, extent(scenario)),
    ),
  );
}
