// The cloud is drawn in two steps. The first writes which point is in front at each pixel, and how deep.
// The second colours and shades those pixels. So a click reads exactly the point that is seen,
// and new colours cost one pass over the screen, however many points there are.

export const TEXTURE_WIDTH = 2048;
/** The least and the greatest width of a point, in CSS pixels. */
export const DOT = [1.5, 14];

const shared = `#version 300 es
precision highp float;
precision highp int;
uniform highp sampler2D colours;
uniform float scale, perspective, depthRange, pixelRatio;

vec4 colourOf(int point) {
  return texelFetch(colours, ivec2(point % ${TEXTURE_WIDTH}, point / ${TEXTURE_WIDTH}), 0);
}
`;

export const placePoints = [
  `${shared}
uniform vec3 target, right, up, away;
uniform vec2 size;
uniform vec4 focus;
uniform float dotSize;
layout(location = 0) in vec3 position;
flat out vec4 identity;

// Whatever stands between the eye and the place that is asked about, such as a tree over a hedge.
bool blocksFocus() {
  vec3 offset = position - focus.xyz;
  float along = -dot(offset, away);
  return along > focus.w && length(offset + along * away) < min(focus.w, 0.3 * along);
}

void main() {
  int number = gl_VertexID + 1;
  identity = vec4(number & 255, (number >> 8) & 255, number >> 16, 255) / 255.0;
  vec3 offset = position - target;
  float depth = dot(offset, away), shrink = 1.0 + depth * perspective;
  gl_Position = vec4(2.0 * vec2(dot(offset, right), dot(offset, up)) / (scale * size), shrink * depth / depthRange, shrink);
  gl_PointSize = clamp(dotSize / (scale * shrink), float(${DOT[0]}), float(${DOT[1]})) * pixelRatio;
  bool hidden = shrink < 0.01 || colourOf(gl_VertexID).a == 0.0 || (focus.w > 0.0 && blocksFocus());
  if (hidden) gl_Position = vec4(2, 2, 2, 1);
}`,
  `${shared}
flat in vec4 identity;
out vec4 fragColor;

void main() {
  if (length(gl_PointCoord - 0.5) > 0.54) discard;
  fragColor = identity;
}`,
];

export const shadePixels = [
  `${shared}
void main() {
  gl_Position = vec4(gl_VertexID == 1 ? 3.0 : -1.0, gl_VertexID == 2 ? 3.0 : -1.0, 0.0, 1.0);
}`,
  `${shared}
uniform highp sampler2D identities, depths;
uniform float shading;
out vec4 fragColor;

float depthAt(ivec2 pixel) {
  return texelFetch(depths, clamp(pixel, ivec2(0), textureSize(depths, 0) - 1), 0).r;
}

// Eye-dome lighting. Opposite neighbours cancel on a slope, so only hollows and edges darken.
float hollow(ivec2 pixel, float here, float pixelsDeep, vec2 reach) {
  ivec2 step = ivec2(round(reach * pixelRatio));
  float one = depthAt(pixel + step), other = depthAt(pixel - step);
  float around = max(one, other) == 1.0 ? min(one, other) : (one + other) / 2.0;
  return clamp((here - around) * pixelsDeep / (3.0 * length(reach) + 14.0), 0.0, 1.0);
}

void main() {
  ivec2 pixel = ivec2(gl_FragCoord.xy);
  ivec3 bytes = ivec3(round(texelFetch(identities, pixel, 0).rgb * 255.0));
  int number = bytes.r + (bytes.g << 8) + (bytes.b << 16);
  fragColor = vec4(0);
  if (number == 0) return;
  float here = depthAt(pixel);
  float deep = 2.0 * depthRange / (scale * (1.0 + (2.0 * here - 1.0) * depthRange * perspective));
  float shade = hollow(pixel, here, deep, vec2(1, 0)) + hollow(pixel, here, deep, vec2(0, 1))
    + hollow(pixel, here, deep, vec2(3, 3)) + hollow(pixel, here, deep, vec2(3, -3))
    + hollow(pixel, here, deep, vec2(10, 0)) + hollow(pixel, here, deep, vec2(0, 10));
  fragColor = vec4(colourOf(number - 1).rgb * 1.05 * exp(-shading * shade), 1.0);
}`,
];
