// Talking to the snapjax process. Addresses are relative, so they carry the secret that this page's address has.

const STOPPED = "snapjax has stopped. Every click that you see is saved: run the command again to carry on.";
const RETRY_MS = 2000;

async function ask(address, options) {
  const response = await fetch(address, options).catch(() => null);
  if (!response || response.status === 403) throw new Error(STOPPED);
  if (!response.ok) throw new Error(await response.text());
  return response;
}

/** Waits until the state is newer than `version`. A sleeping laptop or a tunnel can cut the line, so it keeps trying. */
export async function nextState(version, onTrouble) {
  for (let again = false; ; again = true) {
    try {
      const state = await (await ask(`state?after=${again ? -1 : version}`)).json();
      if (again) onTrouble("");
      return state;
    } catch {
      onTrouble(STOPPED);
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  }
}

export async function bytes(name) {
  return (await ask(`bytes/${name}`)).arrayBuffer();
}

/** The version of the state that the latest action led to. */
export let lastAnswered = 0;

export async function act(action, details = {}) {
  const headers = { "Content-Type": "application/json" };
  const answer = await (await ask(action, { method: "POST", headers, body: JSON.stringify(details) })).json();
  lastAnswered = answer.version;
  return answer;
}
