// Links. The whole view is in the fragment, so it survives a reload, and works in a saved file too.

/** @param {Place} place */
export function link({ scenario, path, step }) {
  const fields = new URLSearchParams();
  if (scenario !== undefined) fields.set("scenario", scenario);
  if (path) fields.set("path", path.join("."));
  if (step !== undefined) fields.set("step", String(step));
  return `#${fields}`;
}

/** @param {string} text */
function number(text) {
  if (!/^\d{1,9}$/.test(text)) throw new Error(`This link has "${text}" where a number belongs.`);
  return Number(text);
}

/** @returns {Place} */
export function here() {
  const fields = new URLSearchParams(location.hash.slice(1));
  const step = fields.get("step");
  return {
    scenario: fields.get("scenario") ?? undefined,
    path: fields.get("path")?.split(".").filter(Boolean).map(number),
    step: step === null ? undefined : number(step),
  };
}
