// What the page's drawings share.

export const byId = (id) => document.getElementById(id);

export const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

export async function loaded(url) {
  if (!url) return null;
  const image = new Image();
  image.src = url;
  await image.decode();
  return image;
}

// A cleared canvas that is drawn on in the page's own pixels, so that its text is as large on any screen.
export function freshPen(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  Object.assign(pen, { font: "13px system-ui, sans-serif", textBaseline: "middle" });
  return { pen, width, height };
}

export function stroke(pen, points, strokeStyle, lineWidth, dashes = []) {
  pen.beginPath();
  points.forEach(([x, y]) => pen.lineTo(x, y));
  pen.setLineDash(dashes);
  Object.assign(pen, { strokeStyle, lineWidth }).stroke();
  pen.setLineDash([]);
}

export function write(pen, text, [x, y], textAlign) {
  Object.assign(pen, { fillStyle: "#111", textAlign }).fillText(text, x, y);
}

// Round values from zero up to `most`, about `count` of them.
export function ticks(most, count) {
  const power = 10 ** Math.floor(Math.log10(most / count));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= most / count);
  return Array.from({ length: Math.floor(most / step + 1e-6) + 1 }, (_, index) => Number((index * step).toPrecision(6)));
}
