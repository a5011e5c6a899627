// A cross-section: the upright slab of the scan along a line in plan.

export class Slab {
  /** `from` and `to` are places on the scan, and `thickness` is in metres. */
  constructor(from, to, thickness) {
    const [x, y] = [to[0] - from[0], to[1] - from[1]];
    const length = Math.hypot(x, y);
    Object.assign(this, { from, to, thickness, length, along: [x / length, y / length] });
  }

  /** The slab beside this one: further from the eye for 1, and nearer for -1. */
  stepped(way) {
    return new Slab(this.#aside(this.from, way * this.thickness), this.#aside(this.to, way * this.thickness), this.thickness);
  }

  #aside([x, y, z], metres) {
    return [x - this.along[1] * metres, y + this.along[0] * metres, z];
  }

  /** How far a place lies behind the slab's middle. */
  behind(x, y) {
    return (y - this.from[1]) * this.along[0] - (x - this.from[0]) * this.along[1];
  }

  holds(x, y) {
    const along = (x - this.from[0]) * this.along[0] + (y - this.from[1]) * this.along[1];
    return along >= 0 && along <= this.length && Math.abs(this.behind(x, y)) <= this.thickness / 2;
  }

  get corners() {
    const half = this.thickness / 2;
    return [this.#aside(this.from, -half), this.#aside(this.to, -half), this.#aside(this.to, half), this.#aside(this.from, half)];
  }

  /** The numbers of the cloud's points in it. */
  rows({ positions, count }) {
    const rows = [];
    for (let point = 0; point < count; point++) if (this.holds(positions[3 * point], positions[3 * point + 1])) rows.push(point);
    return Uint32Array.from(rows);
  }

  /** The pose in which a camera of this size sees those points from the side, with `from` on the left. */
  pose({ positions }, rows, { width, height }) {
    const heights = Float32Array.from(rows, (point) => positions[3 * point + 2]).sort();
    const [low, high] = [0.001, 0.999].map((share) => heights[Math.floor(share * heights.length)] ?? this.from[2]);
    return {
      target: [(this.from[0] + this.to[0]) / 2, (this.from[1] + this.to[1]) / 2, (low + high) / 2],
      heading: (Math.atan2(this.along[1], this.along[0]) * 180) / Math.PI,
      tilt: 0,
      scale: Math.max(this.length / (0.9 * width), (high - low) / (0.85 * height)),
      parallel: true,
    };
  }
}
