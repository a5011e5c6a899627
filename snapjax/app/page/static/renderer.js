// A cloud on the graphics card. Each step is done again only if what it depends on has changed.

import { TEXTURE_WIDTH, placePoints, shadePixels } from "./shaders.js";

const UNITS = { colours: 0, identities: 1, depths: 2 };

export class Renderer {
  #done = {};
  #front = null;

  constructor(canvas) {
    const gl = (this.gl = canvas.getContext("webgl2", { antialias: false, depth: false }));
    if (!gl) throw new Error("This browser cannot draw in 3D. Turn on WebGL 2, or open this address in another browser.");
    this.programs = { place: this.#program(placePoints), shade: this.#program(shadePixels) };
    this.textures = {};
    for (const [name, unit] of Object.entries(UNITS)) {
      gl.activeTexture(gl.TEXTURE0 + unit);
      gl.bindTexture(gl.TEXTURE_2D, (this.textures[name] = gl.createTexture()));
      gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, gl.NEAREST);
      gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MAG_FILTER, gl.NEAREST);
    }
    this.framebuffer = gl.createFramebuffer();
    gl.bindBuffer(gl.ARRAY_BUFFER, gl.createBuffer());
    gl.bindBuffer(gl.ELEMENT_ARRAY_BUFFER, gl.createBuffer());
    gl.vertexAttribPointer(0, 3, gl.FLOAT, false, 0, 0);
    gl.enableVertexAttribArray(0);
    gl.enable(gl.DEPTH_TEST);
  }

  /** Each of `runs` is `{ start, count, dotSize }`: a run of the cloud's points, or of `rows` if those are given. */
  draw(cloud, { width, height, uniforms, runs, rows, shading }) {
    const { gl } = this;
    this.#once("size", [width, height], () => this.#resize(width, height));
    this.#once("positions", [cloud.positions], () => gl.bufferData(gl.ARRAY_BUFFER, cloud.positions, gl.STATIC_DRAW));
    this.#once("rows", [rows], () => rows && gl.bufferData(gl.ELEMENT_ARRAY_BUFFER, rows, gl.STATIC_DRAW));
    this.#once("colours", [cloud.painted], () => {
      this.#fill("colours", gl.RGBA8, TEXTURE_WIDTH, cloud.rgba.length / 4 / TEXTURE_WIDTH, gl.RGBA, gl.UNSIGNED_BYTE, cloud.rgba);
    });
    const placing = [width, height, cloud.positions, rows, cloud.hiding, JSON.stringify([uniforms, runs])];
    this.#once("place", placing, () => {
      this.#front = null;
      gl.bindFramebuffer(gl.FRAMEBUFFER, this.framebuffer);
      gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
      for (const { start, count, dotSize } of runs) {
        this.#use("place", { ...uniforms, dotSize });
        if (rows) gl.drawElements(gl.POINTS, count, gl.UNSIGNED_INT, 4 * start);
        else gl.drawArrays(gl.POINTS, start, count);
      }
    });
    this.#once("shade", [...placing, cloud.painted], () => {
      gl.bindFramebuffer(gl.FRAMEBUFFER, null);
      this.#use("shade", { ...uniforms, shading });
      gl.drawArrays(gl.TRIANGLES, 0, 3);
    });
  }

  /** A function from a device pixel's column and line to the point that is in front there, or -1. */
  front() {
    const { gl } = this;
    const { width, height } = gl.canvas;
    if (!this.#front) {
      const bytes = new Uint8Array(4 * width * height);
      gl.bindFramebuffer(gl.FRAMEBUFFER, this.framebuffer);
      gl.readPixels(0, 0, width, height, gl.RGBA, gl.UNSIGNED_BYTE, bytes);
      this.#front = new Uint32Array(bytes.buffer);
    }
    const numbers = this.#front;
    return (column, line) => {
      if (column < 0 || line < 0 || column >= width || line >= height) return -1;
      return (numbers[(height - 1 - line) * width + column] & 0xffffff) - 1;
    };
  }

  #once(step, inputs, work) {
    if (inputs.every((input, index) => input === this.#done[step]?.[index])) return;
    this.#done[step] = inputs;
    work();
  }

  #resize(width, height) {
    const { gl } = this;
    Object.assign(gl.canvas, { width, height });
    gl.viewport(0, 0, width, height);
    this.#fill("identities", gl.RGBA8, width, height, gl.RGBA, gl.UNSIGNED_BYTE, null);
    this.#fill("depths", gl.DEPTH_COMPONENT32F, width, height, gl.DEPTH_COMPONENT, gl.FLOAT, null);
    gl.bindFramebuffer(gl.FRAMEBUFFER, this.framebuffer);
    gl.framebufferTexture2D(gl.FRAMEBUFFER, gl.COLOR_ATTACHMENT0, gl.TEXTURE_2D, this.textures.identities, 0);
    gl.framebufferTexture2D(gl.FRAMEBUFFER, gl.DEPTH_ATTACHMENT, gl.TEXTURE_2D, this.textures.depths, 0);
  }

  #fill(texture, storage, width, height, format, type, data) {
    this.gl.activeTexture(this.gl.TEXTURE0 + UNITS[texture]);
    this.gl.texImage2D(this.gl.TEXTURE_2D, 0, storage, width, height, 0, format, type, data);
  }

  #use(name, uniforms) {
    const { gl } = this;
    const locate = (uniform) => gl.getUniformLocation(this.programs[name], uniform);
    gl.useProgram(this.programs[name]);
    for (const [sampler, unit] of Object.entries(UNITS)) gl.uniform1i(locate(sampler), unit);
    for (const [uniform, value] of Object.entries(uniforms)) gl[`uniform${value.length ?? 1}fv`](locate(uniform), [value].flat());
  }

  #program([vertex, fragment]) {
    const { gl } = this;
    const program = gl.createProgram();
    for (const [kind, source] of [[gl.VERTEX_SHADER, vertex], [gl.FRAGMENT_SHADER, fragment]]) {
      const shader = gl.createShader(kind);
      gl.shaderSource(shader, source);
      gl.compileShader(shader);
      gl.attachShader(program, shader);
    }
    gl.linkProgram(program);
    if (!gl.getProgramParameter(program, gl.LINK_STATUS)) throw new Error(gl.getProgramInfoLog(program));
    return program;
  }
}
