// What a view shows at each pixel, read from the picture that is on the screen.

// In spacings: points further apart than this in depth are not on one surface.
const GAP = 5;

export class Sight {
  constructor({ cloud, camera, renderer, rows }) {
    Object.assign(this, { cloud, camera, rows, front: renderer.front(), project: camera.projector() });
    const { width, height } = renderer.gl.canvas;
    this.ratios = [width / camera.width, height / camera.height];
  }

  #depth(point) {
    const { positions } = this.cloud;
    return this.project(positions[3 * point], positions[3 * point + 1], positions[3 * point + 2]).depth;
  }

  #gap(point, scale) {
    return GAP * Math.max(this.cloud.layerOf(point).spacing, scale);
  }

  /** The point in front at each pixel within `reach` of a place, with its distance from there. */
  #around(left, top, reach, step = 1) {
    const [column, line] = [Math.floor(left * this.ratios[0]), Math.floor(top * this.ratios[1])];
    const radius = step * Math.round((reach * this.ratios[0]) / step);
    const seen = [];
    for (let down = -radius; down <= radius; down += step) {
      for (let across = -radius; across <= radius; across += step) {
        const [point, distance] = [this.front(column + across, line + down), Math.hypot(across, down)];
        if (point >= 0 && distance <= radius) seen.push({ point, distance });
      }
    }
    return seen;
  }

  /** The point that is seen at a pixel, or the nearest within `reach` pixels of it, or null. */
  pick(left, top, reach = 6) {
    const [first, ...beside] = this.#around(left, top, reach).sort((one, other) => one.distance - other.distance);
    if (!first) return null;
    // A pixel's gap in a roof or a tree is not what anyone aims at, so a point far in front of it wins.
    const touching = beside.filter(({ distance }) => distance <= first.distance + this.ratios[0]);
    const limit = this.#depth(first.point) - this.#gap(first.point, 0);
    const nearer = touching.filter(({ point }) => this.#depth(point) < limit);
    return (nearer.length > touching.length / 2 ? nearer[0] : first).point;
  }

  /** The depth of what the user is looking at: the nearest thing round the middle, however thin. Null for nothing. */
  subjectDepth() {
    const { width, height } = this.camera;
    for (const share of [0.06, 0.2, 0.6]) {
      const seen = this.#around(width / 2, height / 2, share * Math.min(width, height), Math.ceil(10 * share));
      const depths = Float32Array.from(seen, ({ point }) => this.#depth(point)).sort();
      if (depths.length) return depths[Math.floor(0.005 * depths.length)];
    }
    return null;
  }

  /** Whether another surface lies in front of a place that the camera has projected. */
  isHidden({ left, top, depth, scale }) {
    if (scale <= 0) return true;
    const point = this.front(Math.floor(left * this.ratios[0]), Math.floor(top * this.ratios[1]));
    return point >= 0 && this.#depth(point) < depth - this.#gap(point, scale);
  }

  /**
   * For each layer, a bit for each point: whether it is shown where `mask`, an ImageData of the view's size, is filled.
   * `onlyClass` is an id or null.
   */
  select(mask, { onlyClass, onlyVisible }) {
    const { positions, rgba, layers } = this.cloud;
    const { data, width, height } = mask;
    const isDrawn = this.rows && new Uint8Array(this.cloud.count);
    this.rows?.forEach((point) => (isDrawn[point] = 1));
    return layers.map(({ id, start, count, arrays }) => {
      const bits = new Uint8Array(Math.ceil(count / 8));
      let chosen = 0;
      for (let row = 0; row < count; row++) {
        const point = start + row;
        if (!rgba[4 * point + 3] || (isDrawn && !isDrawn[point])) continue;
        if (onlyClass !== null && arrays.class?.[row] !== onlyClass) continue;
        const seen = this.project(positions[3 * point], positions[3 * point + 1], positions[3 * point + 2]);
        if (!(seen.scale > 0 && seen.left >= 0 && seen.left < width && seen.top >= 0 && seen.top < height)) continue;
        if (data[4 * (Math.floor(seen.top) * width + Math.floor(seen.left)) + 3] < 128) continue;
        if (onlyVisible && this.isHidden(seen)) continue;
        bits[row >> 3] |= 128 >> (row & 7);
        chosen++;
      }
      return { id, bits, chosen };
    });
  }
}
