// The topology at one moment. Health shows in each box's sign, outline and words as well as its colour.
import { svg } from "tipover/dom.js";
import { rate, share } from "tipover/format.js";
import { assessHealth } from "tipover/health.js";
import { NODE_HEIGHT } from "tipover/layout.js";
import { faultsAt, pointAt } from "tipover/series.js";

const SIGNS = { well: "✓", strained: "!", failing: "✕", idle: "·" };
const MAX_LABELLED_EDGES = 12;

/**
 * Draws the nodes that `layout` has, as they were at `time`, and highlights `matches`.
 * @param {Graph} graph @param {Layout} layout @param {{ run: Drawn, time: number, scale: number, matches: string[] }} options
 */
export function drawDiagram(
  graph,
  { boxes, isDown, width, height },
  { run, time, scale, matches },
) {
  const point = pointAt(run.series, time);
  const faulted = new Set(faultsAt(run, time).map((fault) => fault.on));
  const nodes = [...boxes].flatMap(([name, box]) => {
    const node = graph.get(name);
    return node ? [{ node, box }] : [];
  });
  const edges = nodes.flatMap(({ node, box }) =>
    node.outgoing.flatMap((edge) => {
      const to = boxes.get(edge.to);
      return to ? [{ edge, from: box, to }] : [];
    }),
  );
  const isLabelled = edges.length <= MAX_LABELLED_EDGES;
  return svg(
    "svg",
    {
      width: Math.floor(width * scale),
      height: Math.floor(height * scale),
      viewBox: `0 0 ${width} ${height}`,
      role: "group",
      "aria-label": "The topology",
    },
    edges.map(({ edge, from, to }) =>
      drawEdge(edge, from, to, { isDown, point, isLabelled, isFaulted: faulted.has(edge.name) }),
    ),
    nodes.map(({ node, box }) =>
      drawNode(node, box, {
        point,
        isFaulted: faulted.has(node.name),
        isMatch: matches.includes(node.name),
      }),
    ),
  );
}

/** @param {number} x @param {number} y */
const drawFaultBadge = (x, y) =>
  svg(
    "g",
    { class: "badge", transform: `translate(${x} ${y})` },
    svg("rect", { x: -23, y: -9, width: 46, height: 16, rx: 3 }),
    svg("text", { y: 3, "text-anchor": "middle" }, "FAULT"),
  );

/** @param {GraphNode} node @param {Box} box @param {{ point: number, isFaulted: boolean, isMatch: boolean }} options */
function drawNode(node, { x, y, width }, { point, isFaulted, isMatch }) {
  const [
    {
      name,
      part: { kind },
    },
    { state, lines },
  ] = [node, assessHealth(node, point)];
  return svg(
    "g",
    {
      class: `node ${state}${isMatch ? " match" : ""}`,
      transform: `translate(${x} ${y})`,
      "data-part": name,
    },
    svg("title", {}, `The ${kind} ${name} is ${state}. ${lines.join(" ")}`),
    svg("rect", {
      width,
      height: NODE_HEIGHT,
      rx: kind === "load" ? 20 : kind === "queue" ? 0 : 6,
    }),
    svg("text", { x: 11, y: 20, class: "sign" }, SIGNS[state]),
    svg("text", { x: 27, y: 20, class: "name" }, name),
    lines.map((line, index) => svg("text", { x: 11, y: 36 + 14 * index }, line)),
    isFaulted && drawFaultBadge(width - 28, -2),
  );
}

/**
 * @param {Edge} edge @param {Box} from @param {Box} to
 * @param {{ isDown: boolean, point: number, isFaulted: boolean, isLabelled: boolean }} options
 */
function drawEdge({ name, part }, from, to, { isDown, point, isFaulted, isLabelled }) {
  const [x1, y1, x2, y2] = isDown
    ? [from.x + from.width / 2, from.y + NODE_HEIGHT, to.x + to.width / 2, to.y - 3]
    : [from.x + from.width, from.y + NODE_HEIGHT / 2, to.x - 3, to.y + NODE_HEIGHT / 2];
  const [x, y] = [(x1 + x2) / 2, (y1 + y2) / 2];
  const [sent, attempts, release] = ["rate", "amplification", "release"].map(
    (column) => part.columns[column]?.[point],
  );
  const note =
    (release ?? 1) < 1
      ? release
        ? `lets ${share(release)}`
        : "tripped"
      : (attempts ?? 1) > 1.1
        ? `${(attempts ?? 1).toFixed(1)}× tries`
        : "";
  const label = (/** @type {string} */ text, /** @type {number} */ side) =>
    isLabelled &&
    svg(
      "text",
      isDown
        ? { x: x + 8 * side, y, "text-anchor": side < 0 ? "end" : "start" }
        : { x, y: y + 4 + 11 * side, "text-anchor": "middle" },
      text,
    );
  return svg(
    "g",
    { class: `edge ${(release ?? 1) < 1 ? "held" : note && "storm"}` },
    svg("title", {}, `${name}: ${rate(sent ?? 0)} ${note}`),
    svg("path", {
      d: `M${x1} ${y1}C${isDown ? `${x1} ${y} ${x2} ${y}` : `${x} ${y1} ${x} ${y2}`} ${x2} ${y2}`,
      "marker-end": "url(#arrow)",
    }),
    label(sent ? rate(sent) : "", -1),
    label(note, 1),
    isFaulted && drawFaultBadge(x, y - (isDown ? 0 : 28)),
  );
}
