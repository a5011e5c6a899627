// The pointer in a view: it moves the camera, or clicks, or draws with the tool in hand.

// A pointer that travels further than this between press and release was dragged.
const STEADY = 4;
const [LEFT, MIDDLE, RIGHT] = [0, 1, 2];

export class Gestures {
  /** Where the pointer is in the view, or null. */
  pointer = null;
  /** The press in progress. Its `kind` is "turn", "pan" or "draw", and `path` has the pixels that it passed. */
  drag = null;
  #pivotIsStale = true;

  /** `handlers` has `isDrawing()`, `onClick(pixel, button)` and `onDrawn(path)`. */
  constructor(view, handlers, { canTurn }) {
    Object.assign(this, { view, handlers, canTurn });
    const on = (type, listener) => view.element.addEventListener(type, listener.bind(this), { passive: false });
    on("pointerdown", this.#press);
    on("pointermove", this.#move);
    on("pointerup", this.#release);
    on("pointercancel", this.cancel);
    on("pointerleave", () => {
      this.pointer = null;
      view.redraw();
    });
    on("wheel", this.#zoom);
    on("contextmenu", (event) => event.preventDefault());
  }

  cancel() {
    this.drag = null;
    this.view.redraw();
  }

  /** Whether the target is the place to turn round, or that has to be found at the next turn. */
  setPivotKnown(known) {
    this.#pivotIsStale = !known;
  }

  #pixel({ clientX, clientY }) {
    const { left, top } = this.view.element.getBoundingClientRect();
    return [clientX - left, clientY - top];
  }

  #press(event) {
    if (this.drag) return;
    const { button, shiftKey, altKey } = event;
    let kind = this.canTurn ? "turn" : "pan";
    if (button === RIGHT || shiftKey) kind = "pan";
    else if (button === LEFT && !altKey && this.handlers.isDrawing()) kind = "draw";
    if (button === MIDDLE) event.preventDefault();
    this.drag = { kind, button, path: [(this.pointer = this.#pixel(event))], isMoved: false, isPlain: !shiftKey && !altKey };
    this.view.element.setPointerCapture(event.pointerId);
  }

  #move(event) {
    const { drag, view } = this;
    const [left, top] = (this.pointer = this.#pixel(event));
    if (!drag) return view.redraw();
    const [across, down] = [left - drag.path.at(-1)[0], top - drag.path.at(-1)[1]];
    if (!drag.isMoved) {
      if (Math.hypot(across, down) <= STEADY) return;
      drag.isMoved = true;
      if (drag.kind === "pan") this.#holdOn(...drag.path[0]);
      if (drag.kind === "turn" && this.#pivotIsStale) view.camera.deepen(view.sight().subjectDepth() ?? 0);
      if (drag.kind !== "draw") this.#pivotIsStale = drag.kind === "pan";
    }
    drag.path.push(this.pointer);
    if (drag.kind === "draw") return view.redraw();
    view.camera[drag.kind](across, down);
    view.moved();
  }

  #release(event) {
    const { drag } = this;
    if (drag?.button !== event.button) return;
    this.cancel();
    if (drag.kind === "draw") this.handlers.onDrawn(drag.path);
    else if (!drag.isMoved && drag.isPlain) this.handlers.onClick(drag.path[0], drag.button);
  }

  #zoom(event) {
    event.preventDefault();
    if (this.drag?.kind === "draw") return;
    const pixel = this.#pixel(event);
    if (!this.view.moving) this.#holdOn(...pixel);
    const pixels = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 40);
    this.view.camera.zoom(Math.exp(0.002 * pixels), ...pixel);
    this.#pivotIsStale = true;
    this.view.moved();
  }

  /** Put the target as deep as the point at this pixel, so that the point stays under the pointer. */
  #holdOn(left, top) {
    const { camera, cloud } = this.view;
    const point = this.canTurn ? this.view.sight().pick(left, top, 20) : null;
    if (point !== null) camera.deepen(camera.project(cloud.position(point)).depth);
  }
}
