// The diagram in a scrolling viewport, with zoom, search and a filter for a large topology.
import { drawDiagram } from "tipover/diagram.js";
import { html } from "tipover/dom.js";
import { buildGraph, findFailingPath, findNeighborhood } from "tipover/graph.js";
import { MAX_VIEWPORT_HEIGHT, MIN_LEGIBLE_SCALE, layOutNodes } from "tipover/layout.js";

/** A topology has the toolbar if it has more nodes than this, or is illegible when fitted. */
const MAX_SMALL_NODE_COUNT = 12;
const [ZOOM_FACTOR, MAX_SCALE] = [1.5, 2];

/** @param {{ opensOnFailingPath: boolean }} options */
export function createDiagramView({ opensOnFailingPath }) {
  const viewport = html("div", {
    class: "diagram",
    tabindex: 0,
    role: "group",
    "aria-label": "Diagram",
  });
  viewport.style.maxHeight = `${MAX_VIEWPORT_HEIGHT}px`;
  const status = html("output", { class: "quiet" });
  const search = html("input", {
    "aria-label": "Find a component",
    placeholder: "Find a component",
    oninput: applySearch,
  });
  const pathFilter = html("input", {
    type: "checkbox",
    checked: opensOnFailingPath,
    onchange: fit,
  });
  const toolbar = html(
    "div",
    { class: "row diagram-toolbar", hidden: true },
    search,
    html(
      "span",
      {},
      html(
        "button",
        { class: "repeats", "aria-label": "Zoom out", onclick: () => zoom(1 / ZOOM_FACTOR) },
        "−",
      ),
      html(
        "button",
        { class: "repeats", "aria-label": "Zoom in", onclick: () => zoom(ZOOM_FACTOR) },
        "+",
      ),
      html("button", { onclick: fit }, "Fit"),
    ),
    html("label", {}, pathFilter, " Only the failing path"),
    status,
  );
  /** @type {{ run: Drawn, time: number, graph: Graph, failingPath?: Set<string> } | undefined} */
  let current;
  /** The scale that the reader chose, or null to fit the viewport. @type {number | null} */
  let chosenScale = null;
  let fittedScale = 1;

  function render() {
    if (!current) return;
    const { run, time, graph } = current;
    const isLarge = graph.size > MAX_SMALL_NODE_COUNT;
    const query = search.value.trim().toLowerCase();
    const matches = [...graph.keys()].filter((name) => query && name.toLowerCase().includes(query));
    const failingPath =
      isLarge && pathFilter.checked && (current.failingPath ??= findFailingPath(graph, run));
    const visible = query
      ? findNeighborhood(graph, matches)
      : failingPath && failingPath.size
        ? failingPath
        : graph;
    const width = viewport.offsetWidth;
    const layout = layOutNodes(
      [...graph.values()].filter((node) => visible.has(node.name)),
      width,
    );
    fittedScale = layout.scale;
    toolbar.hidden = !isLarge && !query && fittedScale >= MIN_LEGIBLE_SCALE;
    pathFilter.disabled = !isLarge || Boolean(query);
    status.value = visible.size
      ? `${visible.size} of ${graph.size} components`
      : "No component has that name";
    viewport.replaceChildren(
      drawDiagram(graph, layout, { run, time, matches, scale: chosenScale ?? fittedScale }),
    );
  }

  function fit() {
    chosenScale = null;
    render();
  }

  /** Centres the first search match, or else the fault. Returns whether there is one. */
  function scrollToTarget() {
    const frame = viewport.getBoundingClientRect();
    const target = (
      viewport.querySelector(".match") ?? viewport.querySelector(".badge")
    )?.getBoundingClientRect();
    if (!target) return false;
    viewport.scrollBy(
      target.x + target.width / 2 - frame.x - frame.width / 2,
      target.y + target.height / 2 - frame.y - frame.height / 2,
    );
    return true;
  }

  /** Fits the result, but never so small that the match is illegible. */
  function applySearch() {
    fit();
    if (!search.value.trim() || fittedScale >= MIN_LEGIBLE_SCALE) return;
    chosenScale = MIN_LEGIBLE_SCALE;
    render();
    scrollToTarget();
  }

  /** Follows the target until the diagram is legible, and from then on keeps the centre. @param {number} factor */
  function zoom(factor) {
    const previous = chosenScale ?? fittedScale;
    const { scrollLeft, scrollTop, scrollWidth, scrollHeight, clientWidth, clientHeight } =
      viewport;
    chosenScale = Math.max(fittedScale, Math.min(MAX_SCALE, previous * factor));
    render();
    if ((previous === fittedScale || previous < MIN_LEGIBLE_SCALE) && scrollToTarget()) return;
    viewport.scrollTo(
      ((scrollLeft + clientWidth / 2) / scrollWidth) * viewport.scrollWidth -
        viewport.clientWidth / 2,
      ((scrollTop + clientHeight / 2) / scrollHeight) * viewport.scrollHeight -
        viewport.clientHeight / 2,
    );
  }

  return {
    element: html("div", {}, toolbar, viewport),
    /** @param {Drawn} run @param {number} time */
    draw(run, time) {
      current = current?.run === run ? { ...current, time } : { run, time, graph: buildGraph(run) };
      render();
    },
  };
}
