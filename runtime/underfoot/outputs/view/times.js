// The time that each recent frame took. The typical frame sets the scale, so that one slow frame does not flatten it.
import { byId, colour, freshPen, stroke, ticks, write } from "./pens.js";

const FRAMES = 300;
const MARGIN = { left: 54, top: 8, bottom: 20 };

export function drawTimes(times, budget) {
  const { pen, width, height } = freshPen(byId("times"));
  const sorted = times.filter((ms) => ms !== null).sort((a, b) => a - b);
  const typical = sorted[Math.floor(sorted.length / 2)] ?? budget;
  const top = Math.max(3 * typical, budget < 6 * typical ? 1.1 * budget : 0, 0.1);
  const floor = height - MARGIN.bottom;
  const level = (ms) => floor - (floor - MARGIN.top) * Math.min(ms / top, 1);
  const across = (ms, ink, thickness) => stroke(pen, [[MARGIN.left, level(ms)], [width, level(ms)]], ink, thickness);
  const bar = (width - MARGIN.left) / FRAMES;

  times.forEach((ms, index) => {
    pen.fillStyle = colour(ms === null ? "unlabelled" : "labelled");
    pen.fillRect(width - bar * (times.length - index), level(ms ?? top), bar + 0.5, floor - level(ms ?? top));
  });
  for (const ms of ticks(top, 4)) {
    across(ms, "#0003", 1);
    write(pen, `${ms} ms`, [MARGIN.left - 4, level(ms)], "right");
  }
  write(pen, `${FRAMES} frames ago`, [MARGIN.left, floor + 12], "left");
  write(pen, "now", [width, floor + 12], "right");
  if (budget <= top) across(budget, colour("budget"), 2);
  if (sorted.length) across(typical, colour("typical"), 2);
  const spent = sorted.length ? `A typical frame takes ${typical.toFixed(1)} ms, and the slowest took ${sorted.at(-1).toFixed(1)}.` : "";
  byId("latency").textContent = `${spent} The budget is ${Number(budget.toFixed(1))} ms${budget > top ? ", above this chart" : ""}.`;
}
