// The frame under its overlay and its strokes, and the pointer that paints on it.

const STROKE = 10; // pixels of the frame, as LabelMe draws a line
const OPACITY = 0.45;
const ERASER = 14; // its reach, in pixels of the screen
const LEAST_STEP = 3; // between a stroke's points, likewise

export class Easel {
  frame = null; // size, shapes, picture and overlay
  colours = new Map(); // by a class's name in lower case
  brush = null; // a class's name, or null for the eraser
  tinted = true;
  locked = false;
  #gesture = null;

  // `changed` hears the shapes as they were before each finished gesture.
  constructor(canvas, changed) {
    this.canvas = canvas;
    canvas.onpointerdown = (event) => this.#begin(event);
    canvas.onpointermove = (event) => this.#extend(event);
    canvas.onpointerup = canvas.onpointercancel = (event) => {
      if (event.pointerId !== this.#gesture?.pointer) return;
      const { frame, before } = this.#gesture;
      this.#gesture = null;
      if (frame.shapes.length !== before.length) changed(frame, before);
    };
  }

  draw() {
    const { size, picture, overlay, shapes } = this.frame;
    [this.canvas.width, this.canvas.height] = size.map((side) => (side * 1280) / Math.max(...size));
    this.canvas.style.setProperty("--aspect", size[0] / size[1]);
    const pen = this.canvas.getContext("2d");
    pen.scale(this.canvas.width / size[0], this.canvas.height / size[1]);
    pen.drawImage(picture, 0, 0, ...size);
    pen.globalAlpha = OPACITY;
    if (overlay && this.tinted) pen.drawImage(overlay, 0, 0, ...size);
    Object.assign(pen, { globalAlpha: 1, lineCap: "round", lineJoin: "round" });
    for (const shape of shapes) {
      const width = isStroke(shape) ? STROKE : STROKE / 4;
      pen.beginPath();
      outlineOf(shape).forEach(([x, y]) => pen.lineTo(x, y));
      Object.assign(pen, { strokeStyle: "#fff", lineWidth: width + 3 * this.#pixel() }).stroke();
      Object.assign(pen, { strokeStyle: this.colours.get(shape.label.toLowerCase()) ?? "#000", lineWidth: width }).stroke();
    }
  }

  #begin(event) {
    if (!this.frame || this.locked || this.#gesture || event.button !== 0) return;
    this.canvas.setPointerCapture(event.pointerId);
    const frame = this.frame;
    this.#gesture = { pointer: event.pointerId, frame, before: frame.shapes };
    if (this.brush !== null) {
      const start = this.#place(event);
      // LabelMe's line needs two points, so a dab is a very short one.
      this.#gesture.points = [start, [start[0] + 1, start[1]]];
      const stroke = { label: this.brush, points: this.#gesture.points, group_id: null, shape_type: "linestrip", flags: {} };
      frame.shapes = [...frame.shapes, stroke];
    }
    this.#extend(event);
  }

  #extend(event) {
    if (event.pointerId !== this.#gesture?.pointer) return;
    const { frame, points } = this.#gesture;
    const place = this.#place(event);
    if (!points) {
      frame.shapes = frame.shapes.filter((shape) => distanceTo(outlineOf(shape), place) > ERASER * this.#pixel());
    } else if (distanceTo(points.slice(-2), place) > LEAST_STEP * this.#pixel()) {
      points.push(place);
    }
    this.draw();
  }

  // One pixel of the screen, in those of the frame.
  #pixel() {
    return this.frame.size[0] / this.canvas.clientWidth;
  }

  #place({ offsetX, offsetY }) {
    const within = (value, side) => Math.round(Math.min(Math.max(value * this.#pixel(), 0), side - 1));
    return [within(offsetX, this.frame.size[0]), within(offsetY, this.frame.size[1])];
  }
}

const isStroke = (shape) => /^(line|point)/.test(shape.shape_type);

// Shapes that were drawn in LabelMe show as outlines, and a circle as its radius.
function outlineOf(shape) {
  const [first, second] = shape.points;
  if (["rectangle", "mask"].includes(shape.shape_type)) return [first, [second[0], first[1]], second, [first[0], second[1]], first];
  return isStroke(shape) ? [first, ...shape.points] : [...shape.points, first];
}

function distanceTo(line, [x, y]) {
  const distances = line.slice(1).map(([x1, y1], index) => {
    const [x0, y0] = line[index];
    const along = ((x - x0) * (x1 - x0) + (y - y0) * (y1 - y0)) / ((x1 - x0) ** 2 + (y1 - y0) ** 2 || 1);
    const share = Math.min(Math.max(along, 0), 1);
    return Math.hypot(x0 + share * (x1 - x0) - x, y0 + share * (y1 - y0) - y);
  });
  return Math.min(...distances);
}
