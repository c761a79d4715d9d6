// Where the data comes from: the server, or the saved file itself.

/** @type {Saved | null} */
const saved = JSON.parse(document.getElementById("saved")?.textContent ?? "null");

/** Whether there is a model behind the page, to take new steps and run checks. */
export const live = saved === null;

/** @param {string} method @param {string} address @param {Settings} [body] */
async function ask(method, address, body) {
  const request = { method, headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(address, request).catch(() => {
    throw new Error("The server does not answer. Start `lockstep explore` again, then reload.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

/** @param {string} [id] Only this scenario is needed. @returns {Promise<Catalogue>} */
export async function catalogue(id) {
  if (saved) return { scenarios: saved.scenarios, problem: null };
  return (await ask("GET", `/api/scenarios?${new URLSearchParams(id === undefined ? {} : { id })}`)).json();
}

/** @param {string} id @param {number[]} path @returns {Promise<Run>} */
export async function run(id, path) {
  if (!saved) return (await ask("GET", `/api/run?${new URLSearchParams({ id, path: path.join(".") })}`)).json();
  const found = saved.runs[id][path.join(".")];
  if (!found) throw new Error("This file holds only the runs that the check found. Use `lockstep explore` for others.");
  return found;
}

/** @param {string} id @returns {Promise<Form>} */
export const form = async (id) => (await ask("GET", `/api/form?${new URLSearchParams({ id })}`)).json();

/** @param {Settings} settings @returns {Promise<{ file?: string, problem?: string, key?: string | null }>} */
export const file = async (settings) => (await ask("POST", "/api/file", settings)).json();

/** Adds a scenario, starts its check, and gives its id. @param {Settings} settings @returns {Promise<string>} */
export const whatIf = async (settings) => (await ask("POST", "/api/what-if", settings)).json();

/** Starts or stops a check, and tells the page to look again. @param {string} id @param {boolean} running */
export async function setChecking(id, running) {
  await ask(running ? "PUT" : "DELETE", `/api/check?${new URLSearchParams({ id })}`);
  dispatchEvent(new Event("checking"));
}
