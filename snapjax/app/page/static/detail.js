// Of a large survey, asking for every point of the area that is being looked at.

/**
 * The request that brings this area at full density or, from afar, lets it go. Null if what is shown will do.
 * The server sends the square round a place that holds about `scene.detailPoints`.
 */
export function detailFor([x, y, half], cloud, scene) {
  const { positions, layers, detail } = cloud;
  let inView = 0;
  for (let point = 0; point < layers[0].count; point++) {
    inView += Math.abs(positions[3 * point] - x) < half && Math.abs(positions[3 * point + 1] - y) < half;
  }
  if ((inView * scene.count) / layers[0].count > 3 * scene.detailPoints) return detail ? { centre: null } : null;
  if (!detail) return { centre: [x, y] };
  const [middleX, middleY, loaded] = detail.square;
  const offset = Math.max(Math.abs(x - middleX), Math.abs(y - middleY));
  return offset + Math.min(half, 0.6 * loaded) > loaded ? { centre: [x, y] } : null;
}
