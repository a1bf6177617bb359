"use strict";

const LOST_MS = 1200;
const PAUSE_MS = 80;
const byId = (id) => document.getElementById(id);
let lostTimer;

// The token stays after the #, which browsers never send or log.
function ask(path, method = "GET") {
  const headers = { "X-Underfoot-Token": location.hash.slice(1) || "none" };
  return fetch(path, { method, headers, signal: AbortSignal.timeout(method === "GET" ? LOST_MS : 10000) });
}

function showStatus(status, detail) {
  document.body.dataset.status = status;
  byId("status").textContent = status.toUpperCase();
  byId("detail").textContent = detail;
}

// An old picture must never pass for a live one, so everything goes.
function showLost(why) {
  showStatus("lost", why);
  for (const canvas of document.querySelectorAll("canvas")) canvas.width += 0;
  for (const id of ["ahead", "landing", "latency"]) byId(id).textContent = "";
  byId("save").disabled = true;
}

async function loaded(url) {
  if (!url) return null;
  const image = new Image();
  image.src = url;
  await image.decode();
  return image;
}

function stroke(pen, points, colour, width, closed = false) {
  pen.beginPath();
  points.forEach(([x, y]) => pen.lineTo(x, y));
  if (closed) pen.closePath();
  Object.assign(pen, { strokeStyle: colour, lineWidth: width }).stroke();
}

function drawOverlay(state, picture, labels) {
  const canvas = byId("overlay");
  const zoom = 800 / Math.max(...state.size);
  [canvas.width, canvas.height] = state.size.map((side) => side * zoom);
  const pen = canvas.getContext("2d");
  if (picture) pen.drawImage(picture, 0, 0, canvas.width, canvas.height);
  pen.globalAlpha = picture ? byId("opacity").value / 100 : 1;
  pen.drawImage(labels, 0, 0, canvas.width, canvas.height);
  pen.globalAlpha = 1;
  const survey = state.row.aerial;
  byId("landing").hidden = !survey;
  if (!survey) return;
  const zoomed = (points) => points.map(([x, y]) => [x * zoom, y * zoom]);
  survey.buildings.forEach((outline) => stroke(pen, zoomed(outline), "#f0f", 3, true));
  if (survey.road) stroke(pen, zoomed(survey.road.line), "#ff0", 4);
  const sites = survey.landing_sites === "none" ? [] : survey.landing_sites;
  sites.forEach((site, rank) => {
    pen.beginPath();
    pen.arc(site.x * zoom, site.y * zoom, site.radius * zoom, 0, 2 * Math.PI);
    Object.assign(pen, { strokeStyle: "#0ff", fillStyle: "#0ff", lineWidth: 4, font: "bold 32px sans-serif" }).stroke();
    pen.fillText(rank + 1, site.x * zoom - 9, site.y * zoom + 11);
  });
  const radii = sites.map((site) => (site.radius_m ? `${site.radius_m} m` : `${site.radius} pixels`));
  byId("landing").textContent = `Landing sites (advice only), by radius: ${radii.join(", ") || "none"}`;
}

function drawGrid({ grid, row }) {
  byId("ground").hidden = !grid;
  if (!grid) return;
  const canvas = byId("grid");
  const side = Math.max(1, Math.floor(500 / grid.costs.length));
  [canvas.width, canvas.height] = [grid.costs.length * side, grid.costs[0].length * side];
  const pen = canvas.getContext("2d");
  grid.costs.forEach((line, i) => line.forEach((cost, j) => {
    pen.fillStyle = cost < 0 ? "#999" : cost === 100 ? "#c62828" : `hsl(${120 - 0.8 * cost} 60% 55%)`;
    pen.fillRect(canvas.width - (i + 1) * side, canvas.height - (j + 1) * side, side, side);
  }));
  const place = ([x, y]) => [
    canvas.width - ((y - grid.origin[1]) / grid.cell) * side,
    canvas.height - ((x - grid.origin[0]) / grid.cell) * side,
  ];
  const far = grid.costs[0].length * grid.cell;
  Object.assign(pen, { fillStyle: "#000", font: "18px sans-serif" });
  for (let step = Math.ceil(far / 5), x = step; x < far; x += step) {
    const [, y] = place([x, 0]);
    stroke(pen, [[0, y], [canvas.width, y]], "#0004", 1);
    pen.fillText(`${x} m`, 4, y - 4);
  }
  stroke(pen, row.ground.centre_line.map(place), "#0026a8", 4);
  const { free_m: free, heading_deg: heading } = row.ground;
  const trail = heading === null ? "no trail" : `trail ${Math.abs(heading).toFixed(0)}° ${heading < 0 ? "right" : "left"}`;
  byId("ahead").textContent = `${row.drive.go ? `Free to ${free} m at ${row.drive.speed_limit} m/s` : "Stop"}; ${trail}`;
}

function drawTimes({ times, row }) {
  const canvas = byId("times");
  canvas.width += 0;
  const pen = canvas.getContext("2d");
  const worst = Math.max(0, ...times);
  const top = 1.2 * Math.max(worst, Math.min(row.budget_ms, 3 * worst), 0.1);
  const level = (ms) => canvas.height * (1 - ms / top);
  times.forEach((ms, index) => {
    pen.fillStyle = ms === null ? "#e8b4b4" : "#1f5fa8";
    pen.fillRect(canvas.width - 2 * (times.length - index), ms === null ? 0 : level(ms), 2, canvas.height);
  });
  stroke(pen, [[0, level(row.budget_ms)], [canvas.width, level(row.budget_ms)]], "#c62828", 2);
  byId("latency").textContent = `Last ${times.length} frames: worst ${worst.toFixed(1)} ms, budget ${row.budget_ms} ms`;
}

function drawLegend(legend) {
  byId("legend").replaceChildren(...legend.map(([name, colour]) => {
    const [item, swatch] = [document.createElement("li"), document.createElement("span")];
    swatch.style.background = colour;
    item.append(swatch, name);
    return item;
  }));
}

async function refresh() {
  const response = await ask("state");
  if (!response.ok) return showLost(await response.text());
  const state = await response.json();
  const [picture, labels] = await Promise.all([loaded(state.picture), loaded(state.labels)]);
  if (document.hidden) return;
  const skipped = Object.entries(state.skipped).map(([sink, count]) => `; ${sink} skipped ${count}`).join("");
  const { status, reason, frame, age_ms: age, ground, drive } = state.row;
  if (status === "ok" && ground && !drive.go) showStatus("stop", drive.reason + skipped);
  else showStatus(status, (reason || `frame ${frame}, ${age.toFixed(0)} ms old`) + skipped);
  drawOverlay(state, picture, labels);
  drawGrid(state);
  drawTimes(state);
  drawLegend(state.legend);
  byId("save").disabled = !picture;
  clearTimeout(lostTimer);
  lostTimer = setTimeout(showLost, LOST_MS, "No answer from the vehicle.");
}

async function watch() {
  for (;;) {
    if (!document.hidden) await refresh().catch(() => showLost("No answer from the vehicle."));
    const pause = document.body.dataset.status === "lost" ? 500 : PAUSE_MS;
    await new Promise((resolve) => setTimeout(resolve, pause));
  }
}

byId("save").onclick = async () => {
  const answer = ask("save", "POST").then((response) => response.text());
  byId("saved").textContent = await answer.catch(() => "Not saved: no answer from the vehicle.");
};
document.onvisibilitychange = () => showLost("Connecting.");
watch();
