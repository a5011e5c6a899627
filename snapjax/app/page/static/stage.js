// The two views of the cloud, the main one and the cross-section, with what is marked on them and done in them.

import { clamp } from "./camera.js";
import { $ } from "./dom.js";
import { Gestures } from "./gestures.js";
import { MARKER, Marks, strokeMask } from "./marks.js";
import { Slab } from "./slab.js";
import { View } from "./view.js";

const OBLIQUE = 38;
// In spacings.
const [SLAB_THICKNESS, CLOSE_LOOK, CLEARED] = [6, 200, 12];

export class Stage {
  /** "click", "lasso", "brush" or "section". */
  tool = "click";
  brushRadius = 16;
  colour = "#ffffff";
  /** Each has a `position` and a `colour`. */
  markers = [];
  slab = null;
  #ring = null;
  #panes = [];

  /**
   * `handlers` has `onClick(under, button, view, pixel)` and `onHover(under)`, where `under` has the `point` and the
   * `marker` at the pointer or nulls; `onStroke(select, view)`; `onSlab()`; and `onRest()`.
   */
  constructor(cloud, scene, handlers) {
    Object.assign(this, { cloud, scene, handlers });
    this.main = this.#open($("view"), true);
    const pose = JSON.parse(sessionStorage.getItem(this.#poseKey));
    Object.assign(this.main.camera, pose ?? this.#overview(OBLIQUE));
  }

  get #poseKey() {
    return `pose ${this.scene.centre}`;
  }

  #open(element, isMain) {
    const view = new View(element, this.cloud, this.scene);
    const pane = { view, isMain, hidden: new Set() };
    const handlers = {
      isDrawing: () => this.#toolIn(pane) !== "click",
      onClick: (pixel, button) => this.handlers.onClick(this.#under(pane, pixel), button, view, pixel),
      onDrawn: (path) => (this.#toolIn(pane) === "section" ? this.#cut(path) : this.#choose(pane, path)),
    };
    pane.gestures = new Gestures(view, handlers, { canTurn: isMain });
    view.onDrawn = () => this.#mark(pane);
    view.onRest = () => {
      sessionStorage.setItem(this.#poseKey, JSON.stringify(this.main.camera.pose));
      this.handlers.onRest();
    };
    this.#panes.push(pane);
    return view;
  }

  #toolIn({ isMain }) {
    return this.tool === "section" && !isMain ? "click" : this.tool;
  }

  redraw() {
    for (const { view } of this.#panes) view.redraw();
  }

  /** Whether there was an outline in progress to drop. */
  cancel() {
    const drawing = this.#panes.filter(({ gestures }) => gestures.drag?.kind === "draw");
    for (const { gestures } of drawing) gestures.cancel();
    return drawing.length > 0;
  }

  #overview(tilt) {
    const { size, heading } = this.scene;
    const { width, height } = this.main.measured();
    const span = Math.hypot(...size) || 1;
    if (tilt === 90) {
      const scale = Math.max(size[0] / (0.9 * width), size[1] / Math.max(height - 130, height / 2), 1e-3);
      return { target: [0, 0, 0], heading: 0, tilt, scale, parallel: true };
    }
    const scale = span / Math.min(0.9 * width, 1.4 * height);
    return { target: [0, 0, -0.06 * span], heading: heading + 24, tilt, scale, parallel: false };
  }

  showAll() {
    this.#fly(this.#overview(OBLIQUE), false);
  }

  /** From above, where the view already looks; if it is from above, the whole scan. */
  showTop() {
    const { camera } = this.main;
    const isClose = !camera.parallel && camera.scale < 0.7 * this.#overview(OBLIQUE).scale;
    if (isClose) camera.deepen(this.main.sight().subjectDepth() ?? 0);
    this.#fly(isClose ? { heading: 0, tilt: 90, parallel: true } : this.#overview(90), false);
  }

  /** Go near enough to a place to tell what it is, and to see something `across` metres wide whole. */
  visit(target, across = 0) {
    const scale = Math.max(CLOSE_LOOK * this.scene.spacing, 1.5 * across) / this.main.measured().height;
    this.#fly({ target, scale, tilt: OBLIQUE, parallel: false }, true);
  }

  #fly(pose, isPivot) {
    this.#panes[0].gestures.setPivotKnown(isPivot);
    this.main.flyTo(pose);
  }

  /** Ring a place and clear the view of it, or stop with null. */
  ring(position) {
    this.#ring = position;
    this.main.focus = position ? [...position, CLEARED * this.scene.spacing] : [0, 0, 0, 0];
    this.redraw();
  }

  resizeDots(factor) {
    for (const { view } of this.#panes) view.dotScale = clamp(view.dotScale * factor, 0.2, 10);
    this.redraw();
  }

  /** The middle in plan of what is being looked at, and half its width. */
  get interest() {
    const { camera } = this.slab ? this.side : this.main;
    if (this.slab) return [...camera.target.slice(0, 2), Math.min(this.slab.length, camera.scale * camera.width) / 2];
    const depth = this.main.sight().subjectDepth() ?? 0;
    const { width, height, scale, perspective } = camera;
    const [x, y] = camera.unproject(width / 2, height / 2, depth);
    return [x, y, (scale * (1 + depth * perspective) * Math.max(width, height)) / 2];
  }

  #cut(path) {
    const { camera } = this.main;
    const sight = this.main.sight();
    const ends = [path[0], path.at(-1)];
    const points = ends.map((pixel) => sight.pick(...pixel, 12));
    const known = points.filter((point) => point !== null).map((point) => this.cloud.position(point));
    const [from, to] = ends.map((pixel, end) => {
      const height = (points[end] === null ? (known[0] ?? camera.target) : this.cloud.position(points[end]))[2];
      const [near, far] = [0, 1].map((depth) => camera.unproject(...pixel, depth));
      const depth = Math.abs(far[2] - near[2]) < 0.05 ? 0 : (height - near[2]) / (far[2] - near[2]);
      return camera.unproject(...pixel, points[end] === null ? depth : camera.project(this.cloud.position(points[end])).depth);
    });
    if (Math.hypot(to[0] - from[0], to[1] - from[1]) < 4 * camera.scale) return;
    const thickness = this.slab?.thickness ?? +(SLAB_THICKNESS * this.scene.spacing).toPrecision(1);
    this.showSlab(new Slab(from, to, thickness), { isNew: true });
  }

  /** Show a cross-section, or close it with null. Unless it `isNew`, the camera only keeps abreast of it. */
  showSlab(slab, { isNew = false } = {}) {
    this.slab = slab;
    $("section").hidden = !slab;
    if (slab) {
      this.side ??= Object.assign(this.#open($("side"), false), { dotScale: 0.9, shading: 0 });
      this.side.rows = slab.rows(this.cloud);
      const camera = this.side.measured();
      if (isNew) Object.assign(camera, slab.pose(this.cloud, this.side.rows, camera));
      else camera.deepen(-slab.behind(...camera.target));
    }
    this.redraw();
    this.handlers.onSlab(isNew);
  }

  #choose({ view, isMain }, path) {
    const mask = strokeMask(view.camera, path, this.tool === "brush" ? this.brushRadius : 0);
    // A slab is thin, and all of it is meant.
    this.handlers.onStroke((only) => view.sight().select(mask, { ...only, onlyVisible: only.onlyVisible && isMain }));
  }

  #under(pane, [left, top]) {
    const point = pane.view.sight().pick(left, top);
    const isAt = (placed) => Math.hypot(placed.left - left, placed.top - top) <= placed.radius + 1.5;
    return { point, marker: this.#place(pane).findLast(isAt)?.marker ?? null };
  }

  /** The markers that can be seen. Reading the picture would slow a moving view, so that goes by the last still one. */
  #place(pane) {
    const { view, isMain } = pane;
    const project = view.camera.projector();
    const sight = isMain && !view.moving && this.markers.length ? view.sight() : null;
    return this.markers.flatMap((marker) => {
      const seen = { ...project(...marker.position) };
      if (sight) pane.hidden[sight.isHidden(seen) ? "add" : "delete"](String(marker.position));
      const isShown = isMain ? !pane.hidden.has(String(marker.position)) : this.slab.holds(...marker.position);
      // From afar, markers shrink so as not to hide the scan.
      const radius = clamp((7 * this.scene.spacing) / seen.scale, 2.5, MARKER);
      return isShown && seen.scale > 0 ? [{ ...seen, radius, colour: marker.colour, marker }] : [];
    });
  }

  #mark(pane) {
    const { view, isMain, gestures } = pane;
    const { drag, pointer } = gestures;
    const [marks, tool] = [new Marks(view), this.#toolIn(pane)];
    if (!isMain) marks.heights(this.scene.centre[2]);
    if (isMain && this.slab) marks.frame(this.slab.corners);
    for (const placed of this.#place(pane)) marks.marker(placed);
    if (this.#ring) marks.ring(this.#ring);
    if (view.camera.parallel) marks.scaleBar();
    if (drag?.kind === "turn" && drag.isMoved) marks.pivot();
    if (drag?.kind === "draw" && tool === "section") marks.line([drag.path[0], drag.path.at(-1)]);
    else if (drag?.kind === "draw") marks.stroke(drag.path, tool === "brush" ? this.brushRadius : 0, this.colour);
    if (pointer && tool === "brush") marks.circle(pointer, this.brushRadius);
    const isHovering = pointer && !drag && !view.moving;
    if (isHovering) this.handlers.onHover(this.#under(pane, pointer));
    else if (pointer || this.#panes.every((other) => !other.gestures.pointer)) this.handlers.onHover({ point: null, marker: null });
  }
}
