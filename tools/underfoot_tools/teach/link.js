// Requests to the server, one after another, so that strokes arrive in the order they were painted.

export class Refusal extends Error {}

const RETRY_MS = 1000;
let queue = Promise.resolve();
let waiting = 0;

export function showTrouble(text) {
  Object.assign(document.getElementById("trouble"), { textContent: text, hidden: !text });
}

// The token stays after the #, which browsers never send or log.
export async function ask(path, method = "GET", body = undefined) {
  const headers = { "X-Underfoot-Token": location.hash.slice(1) || "none" };
  const response = await fetch(path, { method, headers, body: JSON.stringify(body) });
  if (!response.ok) throw new Refusal(await response.text());
  return response.json();
}

// The work is repeated until the server can be reached. A refusal is shown, and goes to `refused`.
export function inTurn(work, refused = () => {}) {
  waiting += 1;
  queue = queue.then(async () => {
    for (let tries = 0; ; tries += 1) {
      try {
        await work();
        if (tries) showTrouble("");
        break;
      } catch (error) {
        if (error instanceof Refusal) {
          showTrouble(error.message);
          refused();
          break;
        }
        showTrouble("underfoot teach does not answer, so your last change is not saved yet. All before it is.");
        await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
      }
    }
    waiting -= 1;
  });
  return queue;
}

addEventListener("beforeunload", (event) => waiting && event.preventDefault());
