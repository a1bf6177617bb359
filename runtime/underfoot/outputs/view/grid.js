// The cost grid from above, with the vehicle and the way that it would take.
import { byId, colour, freshPen, stroke, ticks, write } from "./pens.js";

const LETHAL = 100;
const MARGIN = { left: 40, right: 14, top: 8, bottom: 50 };
const VEHICLE_LENGTH = 16; // pixels, since only its width is known

export function drawGrid(grid, costs) {
  byId("ground").hidden = !grid;
  if (!grid) return;
  const { pen, width, height } = freshPen(byId("grid"));
  const [far, side] = [costs.height * grid.cell_m, (costs.width * grid.cell_m) / 2];
  const room = [width - MARGIN.left - MARGIN.right, height - MARGIN.top - MARGIN.bottom];
  const scale = Math.min(room[0] / (2 * side), room[1] / far);
  const middle = MARGIN.left + room[0] / 2;
  const place = ([ahead, left]) => [middle - left * scale, MARGIN.top + (far - ahead) * scale];
  pen.imageSmoothingEnabled = false;
  pen.drawImage(inColours(costs), ...place([far, side]), 2 * side * scale, far * scale);
  drawAxes(pen, place, far, side);
  drawWay(pen, place, grid, far);
  stroke(pen, grid.centre_line.map(place), colour("trail"), 3);

  const heading = grid.heading_deg;
  const trail = heading === null ? "No trail is seen." : `The trail heads ${Math.abs(heading).toFixed(0)}° ${heading < 0 ? "right" : "left"}.`;
  const near = `The first ${grid.seen_from_m} m are ${grid.remembers ? "from memory" : "too near to check"}.`;
  byId("ahead").textContent = grid.seen_from_m ? `${trail} ${near}` : trail;
}

function inColours(costs) {
  const levels = (name) => colour(name).match(/\w\w/g).map((digits) => parseInt(digits, 16));
  const [free, costly, lethal, notKnown] = ["free", "costly", "lethal", "not-known"].map(levels);
  const canvas = Object.assign(document.createElement("canvas"), { width: costs.width, height: costs.height });
  const pen = canvas.getContext("2d", { willReadFrequently: true });
  pen.drawImage(costs, 0, 0);
  const cells = pen.getImageData(0, 0, costs.width, costs.height);
  for (let at = 0; at < cells.data.length; at += 4) {
    const cost = cells.data[at];
    const between = free.map((level, channel) => level + ((costly[channel] - level) * cost) / LETHAL);
    cells.data.set(cost > LETHAL ? notKnown : cost === LETHAL ? lethal : between, at);
  }
  pen.putImageData(cells, 0, 0);
  return canvas;
}

function drawAxes(pen, place, far, side) {
  for (const ahead of ticks(far, 5)) {
    const [x, y] = place([ahead, side]);
    stroke(pen, [[x, y], place([ahead, -side])], "#0003", 1);
    write(pen, `${ahead} m`, [x - 4, y], "right");
  }
  for (const left of new Set(ticks(side, 3).flatMap((offset) => [offset, -offset]))) {
    const [x, y] = place([0, left]);
    stroke(pen, [[x, y], place([far, left])], "#0003", 1);
    write(pen, `${Math.abs(left)}`, [x, y + VEHICLE_LENGTH + 10], "center");
  }
  const [x, y] = place([0, 0]);
  write(pen, "← m left · m right →", [x, y + VEHICLE_LENGTH + 26], "center");
}

function drawWay(pen, place, { vehicle_width_m, seen_from_m, free_m, remembers }, far) {
  const half = vehicle_width_m / 2;
  const [[left, front], [right, seenFrom]] = [place([0, half]), place([remembers ? 0 : seen_from_m, -half])];
  const ink = colour("vehicle");
  pen.save();
  pen.beginPath();
  pen.rect(left, seenFrom, right - left, front - seenFrom);
  pen.clip();
  for (let y = seenFrom; y < front + right - left; y += 6) stroke(pen, [[left, y], [right, y - right + left]], ink, 1);
  pen.restore();
  for (const edge of [half, -half]) stroke(pen, [place([0, edge]), place([far, edge])], ink, 1.5, [5, 4]);
  Object.assign(pen, { fillStyle: ink }).fillRect(left, front, right - left, VEHICLE_LENGTH);
  if (!free_m) return;
  const bar = [place([free_m, half]), place([free_m, -half])];
  stroke(pen, bar, ink, 6);
  stroke(pen, bar, colour("free-to"), 4);
}
