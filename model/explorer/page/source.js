// Where the data comes from: the server, or the saved file itself.

/** @type {Saved | null} */
const saved = JSON.parse(document.getElementById("saved")?.textContent ?? "null");

/** Whether there is a model behind the page, to take new steps and run checks. */
export const live = saved === null;

/** @param {string} method @param {string} address */
async function ask(method, address) {
  const response = await fetch(address, { method }).catch(() => {
    throw new Error("The server does not answer. Start `lockstep explore` again, then reload.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

/** @returns {Promise<Scenario[]>} */
export async function scenarios() {
  return saved?.scenarios ?? (await ask("GET", "/api/scenarios")).json();
}

/** @param {string} id @param {number[]} path @returns {Promise<Run>} */
export async function run(id, path) {
  if (!saved) return (await ask("GET", `/api/run?${new URLSearchParams({ id, path: path.join(".") })}`)).json();
  const found = saved.runs[saved.scenarios.findIndex((scenario) => scenario.id === id)][path.join(".")];
  if (!found) throw new Error("This file holds only the runs that the check found. Use `lockstep explore` for others.");
  return found;
}

/** Starts or stops a check, and tells the page to look again. @param {string} id @param {boolean} running */
export async function setChecking(id, running) {
  await ask(running ? "PUT" : "DELETE", `/api/check?${new URLSearchParams({ id })}`);
  dispatchEvent(new Event("checking"));
}
