// What is drawn over the points: markers, the pivot, the tool's outline, and scales.

export const MARKER = 5.5;
const [DARK, LIGHT, ACCENT] = ["#0c0f14", "#ffffff", "#4c9aff"];

/** The largest of 1, 2 and 5 times a power of ten that is no more than `most`. */
function roundStep(most) {
  const power = 10 ** Math.floor(Math.log10(most));
  return +([5, 2, 1].find((step) => step * power <= most * 1.001) * power).toPrecision(1);
}

/** Fill what a lasso encloses, or what a brush of this radius passes over. */
function fillStroke(pen, path, radius) {
  pen.beginPath();
  for (const pixel of [path[0], ...path]) pen.lineTo(...pixel);
  if (!radius) return pen.fill();
  pen.lineTo(path.at(-1)[0] + 0.01, path.at(-1)[1]);
  Object.assign(pen, { lineWidth: 2 * radius, lineCap: "round", lineJoin: "round", strokeStyle: pen.fillStyle });
  pen.stroke();
}

/** The pixels that `Marks.stroke` shows as chosen. */
export function strokeMask({ width, height }, path, radius) {
  const pen = new OffscreenCanvas(Math.ceil(width), Math.ceil(height)).getContext("2d", { willReadFrequently: true });
  fillStroke(pen, path, radius);
  return pen.getImageData(0, 0, pen.canvas.width, pen.canvas.height);
}

export class Marks {
  /** Starts a new drawing over this view. */
  constructor({ marks: canvas, camera }) {
    const [width, height] = [camera.width, camera.height].map((side) => Math.ceil(side * devicePixelRatio));
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    Object.assign(this, { camera, pen: canvas.getContext("2d", { willReadFrequently: true }) });
    this.pen.reset();
    this.pen.scale(width / camera.width, height / camera.height);
    this.pen.font = "11px system-ui, sans-serif";
  }

  /** A light line on a dark one shows on any colour. */
  #outline(trace, width = 1.5, colour = LIGHT) {
    const { pen } = this;
    pen.beginPath();
    trace(pen);
    for (const [strokeStyle, lineWidth] of [[DARK, width + 2.5], [colour, width]]) {
      Object.assign(pen, { strokeStyle, lineWidth, lineCap: "round", lineJoin: "round" }).stroke();
    }
  }

  #text(text, left, top) {
    Object.assign(this.pen, { strokeStyle: DARK, lineWidth: 3, fillStyle: "#c3cbd7" }).strokeText(text, left, top);
    this.pen.fillText(text, left, top);
  }

  circle([left, top], radius, width) {
    this.#outline((pen) => pen.arc(left, top, radius, 0, 2 * Math.PI), width);
  }

  marker({ left, top, radius, colour }) {
    this.circle([left, top], radius, 2.4);
    Object.assign(this.pen, { fillStyle: colour }).fill();
  }

  ring(position) {
    const { left, top, scale } = this.camera.project(position);
    if (scale <= 0) return;
    this.circle([left, top], 13, 3);
    this.circle([left, top], 1, 3);
  }

  line(pixels, { colour = LIGHT, isClosed = false } = {}) {
    const trace = (pen) => [...pixels, ...(isClosed ? [pixels[0]] : [])].forEach((pixel) => pen.lineTo(...pixel));
    this.#outline(trace, 1.5, colour);
  }

  /** A polygon in space, unless part of it is behind the eye. */
  frame(corners, colour = ACCENT) {
    const seen = corners.map((corner) => this.camera.project(corner));
    if (seen.every(({ scale }) => scale > 0)) this.line(seen.map(({ left, top }) => [left, top]), { colour, isClosed: true });
  }

  stroke(path, radius, colour) {
    this.pen.fillStyle = `${colour}73`;
    fillStroke(this.pen, path, radius);
    if (!radius) this.line(path, { isClosed: true });
  }

  pivot() {
    const [left, top] = [this.camera.width / 2, this.camera.height / 2];
    this.line([[left - 12, top], [left + 12, top]], { colour: ACCENT });
    this.line([[left, top - 12], [left, top + 12]], { colour: ACCENT });
    this.circle([left, top], 5);
  }

  scaleBar() {
    const { width, height, scale } = this.camera;
    const metres = roundStep(120 * scale);
    const [left, right, top] = [width - 16 - metres / scale, width - 16, height - 16];
    this.line([[left, top - 4], [left, top], [right, top], [right, top - 4]], { colour: "#c3cbd7" });
    this.#text(`${metres} m`, left + 6, top - 6);
  }

  /** Lines of equal height across a view from the side. `base` is the height of the scan's centre. */
  heights(base) {
    const { width, height, scale, target } = this.camera;
    const [step, middle] = [roundStep(70 * scale), base + target[2]];
    for (let line = Math.ceil((middle - (scale * height) / 2) / step); line * step < middle + (scale * height) / 2; line++) {
      const top = height / 2 - (line * step - middle) / scale;
      Object.assign(this.pen, { fillStyle: "#ffffff14" }).fillRect(0, top, width, 1);
      this.#text(`${+(line * step).toFixed(4)} m`, 8, top - 4);
    }
  }
}
