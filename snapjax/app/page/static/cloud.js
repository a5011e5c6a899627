// The shown points and what is known of each. They come in layers: the overview and, of a large survey, the detail,
// which is every point in a square. A point's number here counts through the layers.

import { bytes } from "./server.js";
import { TEXTURE_WIDTH } from "./shaders.js";

const GREY = "#b4b9c0";
const toRgb = (colour) => [1, 3, 5].map((start) => parseInt(colour.slice(start, start + 2), 16));

export class Cloud {
  /** Each has the server's `id`, `count`, `spacing` and `square`, its `start` here, and its `arrays`. */
  layers = [];
  positions = new Float32Array(0);
  /** Four bytes a point. An alpha of 0 hides the point. */
  rgba = new Uint8Array(0);
  /** These change whenever the colours do, and whenever other points are hidden. */
  painted = 0;
  hiding = 0;
  ramps = {};

  get count() {
    return this.positions.length / 3;
  }

  get detail() {
    return this.layers[1];
  }

  /** Fetch the arrays that are new. Returns a function that puts them in place, or null if there are none. */
  async fetch(layers) {
    const load = async (name) => new Uint8Array(await bytes(name));
    this.ramps.height ??= await load("ramps/height");
    this.ramps.confidence ??= await load("ramps/confidence");
    let [start, changed] = [0, layers.length !== this.layers.length];
    const fetched = [];
    for (const layer of layers) {
      const old = this.layers.find(({ id }) => id === layer.id);
      const arrays = {};
      for (const [name, stamp] of Object.entries(layer.stamps)) {
        const isCurrent = old?.stamps[name] === stamp;
        arrays[name] = isCurrent ? old.arrays[name] : await load(`${layer.id}/${name}`);
      }
      changed ||= JSON.stringify(old?.stamps) !== JSON.stringify(layer.stamps);
      arrays.class = arrays.prediction?.subarray(0, layer.count);
      arrays.confidence = arrays.prediction?.subarray(layer.count);
      fetched.push({ ...layer, start, arrays });
      start += layer.count;
    }
    return changed ? () => this.#take(fetched, start) : null;
  }

  #take(layers, count) {
    const ids = (list) => String(list.map(({ id }) => id));
    if (ids(layers) !== ids(this.layers)) {
      this.positions = new Float32Array(3 * count);
      for (const { start, arrays } of layers) this.positions.set(new Float32Array(arrays.positions.buffer), 3 * start);
      this.rgba = new Uint8Array(4 * TEXTURE_WIDTH * Math.ceil(count / TEXTURE_WIDTH));
    }
    this.layers = layers;
  }

  has(mode) {
    return Boolean(this.layers[0]?.arrays[mode]);
  }

  position(point) {
    return [...this.positions.subarray(3 * point, 3 * point + 3)];
  }

  layerOf(point) {
    return this.layers.findLast(({ start }) => start <= point);
  }

  /** How the server knows a point. */
  address(point) {
    const { id, start } = this.layerOf(point);
    return { layer: id, point: point - start };
  }

  value(name, point) {
    const { arrays, start } = this.layerOf(point);
    return arrays[name]?.[point - start];
  }

  /** Colour by `height`, `sensor`, `features`, `class` or `confidence`. `hidden` holds the ids of classes. */
  paint(mode, classes, hidden) {
    const { rgba, positions } = this;
    const palette = new Uint8Array(3 * 256);
    for (let id = 0; id < 256; id++) palette.set(toRgb(GREY), 3 * id);
    for (const { id, colour } of classes) palette.set(toRgb(colour), 3 * id);
    const alphas = Uint8Array.from({ length: 256 }, (_, id) => (hidden.has(id) ? 0 : 255));
    let isHidingOthers = false;
    for (const layer of this.layers) {
      const { start, count, arrays } = layer;
      const shown = arrays[mode] ? mode : "height";
      const table = shown === "class" ? palette : this.ramps[shown];
      const [source, values, ids] = [table ?? arrays[shown], table && arrays[shown], arrays.class];
      const [x, y, half] = (layer !== this.detail && this.detail?.square) || [0, 0, -1];
      for (let row = 0; row < count; row++) {
        const from = 3 * (values ? values[row] : row);
        const point = start + row;
        const isReplaced = Math.abs(positions[3 * point] - x) < half && Math.abs(positions[3 * point + 1] - y) < half;
        const alpha = isReplaced ? 0 : ids ? alphas[ids[row]] : 255;
        isHidingOthers ||= alpha !== rgba[4 * point + 3];
        rgba[4 * point] = source[from];
        rgba[4 * point + 1] = source[from + 1];
        rgba[4 * point + 2] = source[from + 2];
        rgba[4 * point + 3] = alpha;
      }
    }
    this.painted++;
    this.hiding += isHidingOthers;
  }
}
