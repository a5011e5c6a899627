// Talking to the snapjax process. Addresses are relative, so they carry the secret that this page's address has.

const RETRY_MS = 1000;
// The server answers a wait for news within 20 s, so a line that is silent for longer is dead.
const PATIENCE_MS = 30_000;

export class Unreachable extends Error {}

async function ask(address, options) {
  const response = await fetch(address, options).catch(() => null);
  if (!response || response.status === 403) throw new Unreachable();
  if (!response.ok) throw new Error(await response.text());
  return response;
}

export const json = async (address, options) => (await ask(address, options)).json();
export const bytes = async (name) => (await ask(`bytes/${name}`)).arrayBuffer();
export const nextState = (version) => json(`state?after=${version}`, { signal: AbortSignal.timeout(PATIENCE_MS) });

/** The version of the state that the latest action led to. */
export let lastAnswered = 0;

export async function act(action, details = {}) {
  const headers = { "Content-Type": "application/json" };
  const answer = await json(action, { method: "POST", headers, body: JSON.stringify(details) });
  lastAnswered = Math.max(lastAnswered, answer.version);
  return answer;
}

/** Wait until snapjax answers again. If it was restarted, go to its new address: `address.py` has how that is made. */
export async function reconnect(key) {
  const encode = (text) => new TextEncoder().encode(text);
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    const answer = await json("/run", { signal: AbortSignal.timeout(PATIENCE_MS) }).catch(() => null);
    if (!answer) continue;
    if (!key) return;
    const signer = await crypto.subtle.importKey("raw", encode(key), { name: "HMAC", hash: "SHA-256" }, false, ["sign"]);
    const signature = new Uint8Array(await crypto.subtle.sign("HMAC", signer, encode(answer.run)));
    const path = `/${Array.from(signature.subarray(0, 16), (byte) => byte.toString(16).padStart(2, "0")).join("")}/`;
    if (path === location.pathname) return;
    if (await json(`${path}state`).catch(() => null)) return new Promise(() => location.replace(path));
  }
}
