// The link to the vehicle. The verdict is asked for apart from the pictures, so that it gets through when they cannot.
import { drawGrid } from "./grid.js";
import { drawLegend, drawOverlay } from "./overlay.js";
import { byId, loaded } from "./pens.js";
import { drawTimes } from "./times.js";

const LOST_MS = 1200; // without a verdict
const OLD_PICTURE_MS = 1000; // past this it says so
const TOO_OLD_MS = 4000; // and past this it goes
const SIDES = [160, 320, 640];
const SLOW_MS = 450; // for pictures; the next are smaller
const QUICK_MS = 120; // and larger
const NO_ANSWER = "No answer from the vehicle.";

let verdict = null; // the last one, with `heard` and `captured` on this page's clock
let pictureCaptured = null;
let savesWaiting = 0;

// The token stays after the #, which browsers never send or log.
function ask(path, options) {
  return fetch(path, { headers: { "X-Underfoot-Token": location.hash.slice(1) || "none" }, ...options });
}

function say(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

function showVerdict(word, why, notes = []) {
  document.body.dataset.word = word;
  say("status", word.toUpperCase());
  say("detail", why);
  say("notes", notes.join(" · "));
}

// An old picture must never pass for a live one.
function clearPictures() {
  pictureCaptured = null;
  for (const canvas of document.querySelectorAll("canvas")) canvas.width += 0;
  for (const id of ["ahead", "landing", "latency"]) say(id, "");
}

function showLost(why) {
  verdict = null;
  showVerdict("lost", why);
  clearPictures();
  tick();
}

function age(ms) {
  return ms < 1000 ? `${ms.toFixed(0)} ms` : `${(ms / 1000).toFixed(1)} s`;
}

function tick() {
  const now = performance.now();
  if (verdict && now - verdict.heard > LOST_MS) return showLost(NO_ANSWER);
  if (pictureCaptured !== null && now - pictureCaptured > TOO_OLD_MS) clearPictures();
  say("about", verdict ? `${verdict.model} · frame ${verdict.frame} · ${age(now - verdict.captured)} old` : "");
  byId("save").disabled = !verdict;
  byId("lag").hidden = !verdict || (pictureCaptured !== null && now - pictureCaptured < OLD_PICTURE_MS);
  say("lag", pictureCaptured === null ? "Waiting for a picture." : `This picture is ${age(now - pictureCaptured)} old.`);
}

async function fetchVerdict() {
  const asked = performance.now();
  const response = await ask("state", { signal: AbortSignal.timeout(2 * LOST_MS) });
  if (!response.ok) return showLost(await response.text());
  const state = await response.json();
  if (document.hidden) return;
  verdict = { ...state, heard: performance.now(), captured: asked - state.age_ms };
  showVerdict(state.word, state.why, state.notes);
  tick();
}

let size = 0;

async function fetchPictures() {
  if (!verdict) return;
  const asked = performance.now();
  let response, state;
  try {
    response = await ask(`pictures/${SIDES[size]}`, { signal: AbortSignal.timeout(TOO_OLD_MS) });
    state = await response.json();
  } finally {
    const spent = performance.now() - asked;
    if (spent > SLOW_MS) size = Math.max(size - 1, 0);
    if (spent < QUICK_MS) size = Math.min(size + 1, SIDES.length - 1);
  }
  const [picture, labels, costs] = await Promise.all([state.picture, state.labels, state.grid?.costs].map(loaded));
  if (!verdict) return;
  // A stale report is old by its nature, and its picture shows nothing.
  pictureCaptured = asked - (picture ? Number(response.headers.get("X-Age-Ms")) : 0);
  drawOverlay(state, picture, labels);
  drawLegend(state.legend);
  drawGrid(state.grid, costs);
  drawTimes(state.times, state.budget_ms);
}

async function repeat(work, failed) {
  for (;;) {
    if (!document.hidden) await work().catch(failed);
    await new Promise((resolve) => setTimeout(resolve, verdict ? 80 : 400));
  }
}

// A save has no time limit: giving up would not stop the vehicle from writing the frame.
byId("save").onclick = async () => {
  savesWaiting += 1;
  say("saved", "Saving.");
  const answer = await ask("save", { method: "POST" })
    .then((response) => response.text())
    .catch(() => "The link broke, so that frame may not have been saved.");
  savesWaiting -= 1;
  say("saved", savesWaiting ? `${answer} (${savesWaiting} more to save)` : answer);
};
document.onvisibilitychange = () => showLost("Connecting.");
setInterval(tick, 100);
repeat(fetchVerdict, () => showLost(NO_ANSWER));
repeat(fetchPictures, () => {});
