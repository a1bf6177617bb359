// The labels over the camera's picture, with a drone's survey, and their legend.
import { byId, stroke } from "./pens.js";

const ROLES = { drivable: "Drivable:", landable: "Landable:" };

export function drawOverlay({ size, aerial }, picture, labels) {
  const canvas = byId("overlay");
  const zoom = 800 / Math.max(...size);
  [canvas.width, canvas.height] = size.map((side) => side * zoom);
  const pen = canvas.getContext("2d");
  if (picture) pen.drawImage(picture, 0, 0, canvas.width, canvas.height);
  pen.globalAlpha = picture ? byId("opacity").value / 100 : 1;
  pen.drawImage(labels, 0, 0, canvas.width, canvas.height);
  pen.globalAlpha = 1;
  byId("landing").hidden = !aerial;
  if (aerial) drawSurvey(pen, aerial, zoom);
}

function drawSurvey(pen, survey, zoom) {
  const zoomed = (points) => points.map(([x, y]) => [x * zoom, y * zoom]);
  survey.buildings.forEach((outline) => stroke(pen, zoomed([...outline, outline[0]]), "#f0f", 3));
  if (survey.road) stroke(pen, zoomed(survey.road.line), "#ff0", 4);
  const sites = survey.landing_sites === "none" ? [] : survey.landing_sites;
  sites.forEach((site, rank) => {
    pen.beginPath();
    pen.arc(site.x * zoom, site.y * zoom, site.radius * zoom, 0, 2 * Math.PI);
    Object.assign(pen, { strokeStyle: "#0ff", fillStyle: "#0ff", lineWidth: 4, font: "bold 32px sans-serif" }).stroke();
    pen.fillText(rank + 1, site.x * zoom - 9, site.y * zoom + 11);
  });
  const radii = sites.map((site) => (site.radius_m ? `${site.radius_m} m` : `${site.radius} pixels`));
  byId("landing").textContent = `Landing sites (cyan), by radius: ${radii.join(", ") || "none"}.
    Buildings are outlined in magenta, and a road's middle is yellow.`;
}

export function drawLegend(legend) {
  const others = legend.some(([, , role]) => role === "drivable") ? "Not drivable:" : "Other:";
  const lists = new Map([...Object.values(ROLES), others].map((title) => [title, []]));
  for (const [name, colour, role] of legend) {
    const swatch = element("i");
    swatch.style.background = colour;
    lists.get(ROLES[role] ?? others).push(element("li", swatch, name));
  }
  const filled = [...lists].filter(([, items]) => items.length);
  byId("legend").replaceChildren(...filled.map(([title, items]) => element("ul", element("li", element("b", title)), ...items)));
}

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}
