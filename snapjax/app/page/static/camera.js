// Where a view looks, and how places map to its pixels. `shaders.js` has the same mapping.
// Lengths are metres from the scan's centre, and pixels are CSS pixels from the view's top left corner.

const FIELD_OF_VIEW = 35;
const SCALES = [1e-5, 1e3];
const radians = (degrees) => (degrees * Math.PI) / 180;
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

export class Camera {
  /** The place in the middle of the picture, round which the view turns. */
  target = [0, 0, 0];
  /** The direction in plan, in degrees anticlockwise from X, that points right. */
  heading = 0;
  /** 90 from above, and 0 from the side. */
  tilt = 90;
  /** Metres in a pixel, at the target's depth. */
  scale = 1;
  parallel = false;
  width = 1;
  height = 1;

  get pose() {
    const { target, heading, tilt, scale, parallel } = this;
    return { target, heading, tilt, scale, parallel };
  }

  get axes() {
    const [turn, lean] = [radians(this.heading), radians(this.tilt)];
    const [x, y] = [-Math.sin(turn), Math.cos(turn)];
    return {
      right: [y, -x, 0],
      up: [Math.sin(lean) * x, Math.sin(lean) * y, Math.cos(lean)],
      away: [Math.cos(lean) * x, Math.cos(lean) * y, -Math.sin(lean)],
    };
  }

  /** One over the distance from the eye to the target. */
  get perspective() {
    return this.parallel ? 0 : (2 * Math.tan(radians(FIELD_OF_VIEW / 2))) / (this.scale * Math.max(this.height, 0.6 * this.width));
  }

  /**
   * A function from x, y and z to `left`, `top`, `depth` behind the target, and `scale` there, which is not positive
   * behind the eye. It runs on millions of points, so it gives the same object each time.
   */
  projector() {
    const { right, up, away } = this.axes;
    const { target, scale, perspective, width, height } = this;
    const seen = { left: 0, top: 0, depth: 0, scale: 0 };
    return (x, y, z) => {
      x -= target[0];
      y -= target[1];
      z -= target[2];
      seen.depth = x * away[0] + y * away[1] + z * away[2];
      seen.scale = scale * (1 + seen.depth * perspective);
      seen.left = width / 2 + (x * right[0] + y * right[1]) / seen.scale;
      seen.top = height / 2 - (x * up[0] + y * up[1] + z * up[2]) / seen.scale;
      return seen;
    };
  }

  project(position) {
    return this.projector()(...position);
  }

  /** The place that is seen at a pixel, at this depth. */
  unproject(left, top, depth = 0) {
    const { right, up, away } = this.axes;
    const scale = this.scale * (1 + depth * this.perspective);
    const [across, down] = [(left - this.width / 2) * scale, (top - this.height / 2) * scale];
    return this.target.map((value, axis) => value + across * right[axis] - down * up[axis] + depth * away[axis]);
  }

  /** Move the target along the line of sight, which leaves the picture as it is. */
  deepen(depth) {
    const scale = this.scale * (1 + depth * this.perspective);
    this.target = this.unproject(this.width / 2, this.height / 2, depth);
    this.scale = scale;
  }

  turn(across, down) {
    this.heading -= 0.3 * across;
    this.tilt = clamp(this.tilt + 0.3 * down, -30, 90);
    this.parallel = false;
  }

  pan(across, down) {
    this.target = this.unproject(this.width / 2 - across, this.height / 2 - down);
  }

  /** What is at this pixel, at the target's depth, stays there. */
  zoom(factor, left, top) {
    factor = clamp(this.scale * factor, ...SCALES) / this.scale;
    this.pan((1 - factor) * (this.width / 2 - left), (1 - factor) * (this.height / 2 - top));
    this.scale *= factor;
  }
}

/** The pose that lies a share of the way between two. */
export function between(from, to, share) {
  const mix = (one, other) => one + (other - one) * share;
  const turn = ((((to.heading - from.heading) % 360) + 540) % 360) - 180;
  return {
    target: from.target.map((value, axis) => mix(value, to.target[axis])),
    heading: from.heading + turn * share,
    tilt: mix(from.tilt, to.tilt),
    scale: Math.exp(mix(Math.log(from.scale), Math.log(to.scale))),
    parallel: from.parallel && to.parallel,
  };
}
