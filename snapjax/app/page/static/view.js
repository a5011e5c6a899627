// One picture of the cloud, the main one or the cross-section. It draws only when told that something has changed.

import { Camera, between } from "./camera.js";
import { Renderer } from "./renderer.js";
import { Sight } from "./sight.js";

// The points come shuffled, so the first ones are an even sample to draw while the camera moves.
const WHILE_MOVING = 400_000;
const REST_MS = 160;
const FLIGHT_MS = matchMedia("(prefers-reduced-motion: reduce)").matches ? 0 : 500;

export class View {
  camera = new Camera();
  /** The numbers of the points to draw, or null for all. */
  rows = null;
  /** x, y, z and a radius: the line of sight to this place is kept clear. */
  focus = [0, 0, 0, 0];
  /** A point's width, in spacings. */
  dotScale = 1.8;
  shading = 0.22;
  moving = false;
  /** Called after each drawing, and when the camera has come to rest. */
  onDrawn = () => {};
  onRest = () => {};
  #flight = null;
  #frame = 0;
  #rest = 0;

  /** `element` holds two canvases: one for the points, and one over it for marks. */
  constructor(element, cloud, scene) {
    const [canvas, marks] = element.querySelectorAll("canvas");
    Object.assign(this, { element, marks, cloud, scene, renderer: new Renderer(canvas) });
    canvas.addEventListener("webglcontextlost", (event) => event.preventDefault());
    canvas.addEventListener("webglcontextrestored", () => {
      this.renderer = new Renderer(canvas);
      this.redraw();
    });
    new ResizeObserver(() => this.redraw()).observe(element);
    const followDensity = () => {
      matchMedia(`(resolution: ${devicePixelRatio}dppx)`).addEventListener("change", followDensity, { once: true });
      this.redraw();
    };
    followDensity();
  }

  /** The camera, once it has the view's present size. */
  measured() {
    const { width, height } = this.element.getBoundingClientRect();
    return Object.assign(this.camera, { width: width || 1, height: height || 1 });
  }

  redraw() {
    this.element.ariaBusy = true;
    this.#frame ||= requestAnimationFrame(() => {
      this.#frame = 0;
      this.#fly();
      if (this.#draw()) this.onDrawn();
      this.element.ariaBusy = Boolean(this.moving || this.#frame);
    });
  }

  /** What is seen now. A drawing that was due is done first, so this never goes by an older size or camera. */
  sight() {
    this.#draw();
    return new Sight(this);
  }

  /** Say that the user has moved the camera. */
  moved() {
    this.#flight = null;
    this.#stir();
  }

  flyTo(pose) {
    const from = this.camera.pose;
    this.#flight = { from, to: { ...from, ...pose }, start: performance.now() };
    this.#fly();
  }

  #fly() {
    if (!this.#flight) return;
    const { from, to, start } = this.#flight;
    const time = (performance.now() - start) / FLIGHT_MS;
    Object.assign(this.camera, time < 1 ? between(from, to, time * time * (3 - 2 * time)) : to);
    if (!(time < 1)) this.#flight = null;
    this.#stir();
  }

  #stir() {
    this.moving = true;
    this.redraw();
    clearTimeout(this.#rest);
    this.#rest = setTimeout(() => {
      if (this.#flight) return;
      this.moving = false;
      this.redraw();
      this.onRest();
    }, REST_MS);
  }

  #draw() {
    const { cloud, rows } = this;
    if (this.element.offsetParent === null || !cloud.count) return false;
    const camera = this.measured();
    const [width, height] = [camera.width, camera.height].map((side) => Math.ceil(side * devicePixelRatio));
    const runs = rows ? [{ start: 0, count: rows.length, spacing: cloud.layers.at(-1).spacing }] : cloud.layers;
    const share = this.moving ? Math.min(1, WHILE_MOVING / (rows?.length ?? cloud.count)) : 1;
    this.renderer.draw(cloud, {
      width,
      height,
      rows,
      shading: this.shading,
      runs: runs.map(({ start, count, spacing }) => ({
        start,
        count: Math.round(count * share),
        dotSize: (this.dotScale * spacing) / Math.sqrt(share),
      })),
      uniforms: {
        ...camera.axes,
        target: camera.target,
        scale: camera.scale,
        perspective: camera.perspective,
        size: [camera.width, camera.height],
        pixelRatio: width / camera.width,
        depthRange: 2 * Math.hypot(...this.scene.size) + Math.hypot(...camera.target) + 1,
        focus: this.focus,
      },
    });
    return true;
  }
}
