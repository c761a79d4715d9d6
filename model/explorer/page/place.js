// Links. The whole view is in the fragment, so it survives a reload, and works in a saved file too.

/** @param {Place} place */
export function link({ scenario, revision, path, property, witness, step }) {
  return fragment({ scenario, revision, path: path?.join("."), property, witness, step: step?.toString() });
}

/** @param {Record<string, string | undefined>} fields */
export function fragment(fields) {
  const given = Object.entries(fields).flatMap(([name, value]) => (value === undefined ? [] : [[name, value]]));
  return `#${new URLSearchParams(given)}`;
}

/** @param {Scenario} scenario @param {Pick<Story, "path" | "property" | "witness">} story @param {number} [step] */
export function runLink({ id, origin, revision }, { path, property, witness }, step) {
  return link({ scenario: id, revision: origin === "built-in" ? undefined : revision, path, property, witness, step });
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
    revision: fields.get("revision") ?? undefined,
    property: fields.get("property") ?? undefined,
    witness: fields.get("witness") ?? undefined,
    path: fields.get("path")?.split(".").filter(Boolean).map(number),
    step: step === null ? undefined : number(step),
  };
}
