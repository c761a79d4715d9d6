// Which run is shown, and what it comes to. The headline, the diagram and the panel all ask here.

/** The runs that the check found, the main counterexample first. @param {Scenario} scenario @returns {Story[]} */
export function stories({ report }) {
  const counterexamples = (report?.properties ?? []).flatMap(({ name, path, loop_start }) =>
    path ? { title: `Counterexample to ${name}`, path, property: name, loopStart: loop_start } : [],
  );
  const witnesses = (report?.witnesses ?? []).flatMap(({ name, meaning, path }) =>
    path ? { title: `Witness: ${name}`, path, witness: name, shows: meaning } : [],
  );
  /** @param {Story} story */
  const isMain = (story) => Number(story.property === report?.counterexample?.property);
  return [...counterexamples.toSorted((a, b) => isMain(b) - isMain(a)), ...witnesses];
}

/** One path can be several stories, so a link also names which. @param {Scenario} scenario @param {Place} place @returns {Story} */
export function storyAt(scenario, { path, property, witness }) {
  const fitting = stories(scenario).filter((story) => !path || story.path.join() === path.join());
  const named = fitting.find((story) => story.property === property && story.witness === witness);
  return named ?? fitting[0] ?? { title: "Your own run", path: path ?? [] };
}

/** Whether nothing but a fault can happen after a step. @param {Run} run @param {number} step */
export const isDeadEnd = ({ choices }, step) => choices[step].every(({ fault }) => fault);

/**
 * The properties that are broken after a step, the story's own first. A goal that is only not met yet breaks none.
 * @param {Run} run @param {Story} story @param {number} step @returns {Standing[]}
 */
export function broken(run, story, step) {
  /** @param {Standing} standing @returns {Standing | []} */
  function judge(standing) {
    if (standing.holds) return [];
    if (standing.kind === "safety") return standing;
    const endsItsCounterexample = standing.name === story.property && step === story.path.length;
    if (endsItsCounterexample || isDeadEnd(run, step)) return standing;
    // What is unmet now may yet be met, though not all of it.
    return run.doomed[step] ? { ...standing, facts: [outOfReach(standing.name)] } : [];
  }
  /** @param {Standing} standing */
  const isOwn = ({ name }) => Number(name === story.property);
  return run.frames[step].properties.flatMap(judge).toSorted((a, b) => isOwn(b) - isOwn(a));
}

/**
 * What a whole run breaks, each with the last step after which it is broken. A later step can undo a breach.
 * @param {Run} run @param {Story} story @returns {(Standing & { step: number })[]}
 */
export function breaches(run, story) {
  const all = run.frames.map((_, step) => broken(run, story, step).map((standing) => ({ ...standing, step })));
  const latestFirst = all.toReversed().flat();
  return latestFirst.filter((breach) => latestFirst.find(({ name }) => name === breach.name) === breach);
}

/** @param {string} property */
export const outOfReach = (property) => `from here on, no run without a fault reaches the goal of \`${property}\``;
