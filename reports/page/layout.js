// Positions a graph's nodes in layers, by their distance from the loads.

export const NODE_HEIGHT = 58;
const MIN_NODE_WIDTH = 124;
/** The space for a node's status sign and its margins, beside its name. */
const NAME_PADDING = 36;
export const MAX_VIEWPORT_HEIGHT = 480;
export const MIN_LEGIBLE_SCALE = 0.7;
const NARROW_VIEWPORT_WIDTH = 480;

const textContext = new OffscreenCanvas(1, 1).getContext("2d");
if (textContext) textContext.font = `700 13.5px ${getComputedStyle(document.body).fontFamily}`;

/** @param {GraphNode} node */
const measureNode = ({ name }) =>
  Math.max(MIN_NODE_WIDTH, Math.ceil(textContext?.measureText(name).width ?? 0) + NAME_PADDING);

/** Each layer is sorted by the mean position of the callers, which avoids most crossings. @param {GraphNode[]} nodes */
function assignLayers(nodes) {
  const byName = new Map(nodes.map((node) => [node.name, node]));
  const getCallers = (/** @type {GraphNode} */ node) =>
    node.incoming.flatMap((edge) => byName.get(edge.from) ?? []);
  const depths = new Map();
  /** @param {GraphNode} node @returns {number} */
  const getDepth = (node) => {
    // Two services may call each other on different routes, so a node in progress has depth -1.
    if (!depths.has(node))
      depths.set(node, -1).set(node, Math.max(-1, ...getCallers(node).map(getDepth)) + 1);
    return depths.get(node);
  };
  /** @type {GraphNode[][]} */
  const layers = [];
  nodes.forEach((node) => (layers[getDepth(node)] ??= []).push(node));
  /** @type {Map<GraphNode, number>} */
  const offsets = new Map();
  const getMeanOffset = (/** @type {GraphNode} */ node) =>
    getCallers(node).reduce(
      (sum, caller, _, callers) => sum + (offsets.get(caller) ?? 0) / callers.length,
      0,
    );
  return layers.filter(Boolean).map((layer) => {
    layer.sort((a, b) => getMeanOffset(a) - getMeanOffset(b));
    layer.forEach((node, index) => offsets.set(node, index - (layer.length - 1) / 2));
    return layer;
  });
}

/** @param {GraphNode[][]} layers @param {number} viewportWidth @param {boolean} isDown @returns {Layout} */
function positionLayers(layers, viewportWidth, isDown) {
  const widths = layers.map((layer) => Math.max(...layer.map(measureNode)));
  const spareWidth = widths.reduce((spare, width) => spare - width, viewportWidth - 8);
  const gap = isDown ? 30 : Math.max(40, Math.min(110, spareWidth / (layers.length - 1 || 1)));
  const strides = widths.map((width) => (isDown ? width + 20 : NODE_HEIGHT + 16));
  const breadth = Math.max(0, ...layers.map((layer, depth) => layer.length * strides[depth]));
  /** @type {Layout["boxes"]} */
  const boxes = new Map();
  let along = 0;
  layers.forEach((layer, depth) => {
    const [width, stride] = [widths[depth], strides[depth]];
    layer.forEach(({ name }, index) => {
      const across = (breadth - layer.length * stride) / 2 + index * stride;
      const [x, y] = isDown ? [across, along] : [along, across];
      boxes.set(name, { x: x + 4, y: y + 12, width });
    });
    along += (isDown ? NODE_HEIGHT : width) + gap;
  });
  const width = Math.max(0, ...[...boxes.values()].map((box) => box.x + box.width)) + 4;
  const height = Math.max(0, ...[...boxes.values()].map((box) => box.y + NODE_HEIGHT)) + 4;
  const scale = Math.min(1, viewportWidth / width, MAX_VIEWPORT_HEIGHT / height);
  return { boxes, isDown, width, height, scale };
}

/** Calls point right. If that is illegible or the viewport is narrow, they point down where that fits better. @param {GraphNode[]} nodes @param {number} viewportWidth */
export function layOutNodes(nodes, viewportWidth) {
  const layers = assignLayers(nodes);
  const [right, down] = [false, true].map((isDown) =>
    positionLayers(layers, viewportWidth, isDown),
  );
  const isCramped = right.scale < MIN_LEGIBLE_SCALE || viewportWidth < NARROW_VIEWPORT_WIDTH;
  return isCramped && down.scale > right.scale ? down : right;
}
