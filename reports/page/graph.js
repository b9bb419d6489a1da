// A run's call graph, and the subgraphs that the diagram can show.
import { assessHealth } from "tipover/health.js";
import { partsOf } from "tipover/series.js";

/** @param {Drawn} run @returns {Edge[]} */
function listEdges({ series, observed }) {
  const links = partsOf(series, "link").map(([name, part]) => ({
    name,
    from: name.split("->")[0],
    to: name.split("->")[1],
    part,
  }));
  const watched = Object.entries(observed).map(([load, link]) => ({
    name: load,
    from: load,
    to: link.split("->")[0],
    part: { kind: /** @type {const} */ ("link"), columns: {} },
  }));
  return [...links, ...watched].filter(
    (edge) => Object.hasOwn(series.parts, edge.from) && Object.hasOwn(series.parts, edge.to),
  );
}

/** @param {Drawn} run @returns {Graph} */
export function buildGraph(run) {
  /** @type {Graph} */
  const graph = new Map(
    partsOf(run.series, "load", "service", "queue").map(([name, part]) => [
      name,
      { name, part, incoming: [], outgoing: [] },
    ]),
  );
  for (const edge of listEdges(run)) {
    graph.get(edge.from)?.outgoing.push(edge);
    graph.get(edge.to)?.incoming.push(edge);
  }
  return graph;
}

/** `names`, and the nodes on a shortest path to each from a node with no caller. @param {Graph} graph @param {string[]} names */
function addCallPaths(graph, names) {
  /** Breadth-first: a Map iterates over the entries that are added during iteration. @type {Map<string, string | null>} */
  const parents = new Map();
  for (const { name, incoming } of graph.values()) if (!incoming.length) parents.set(name, null);
  for (const caller of parents.keys())
    for (const { to } of graph.get(caller)?.outgoing ?? [])
      if (!parents.has(to)) parents.set(to, caller);
  const included = new Set(names.filter((name) => graph.has(name)));
  for (const name of included) included.add(parents.get(name) ?? name);
  return included;
}

/** The faulted components and those that fail at any time, or else are strained, with their call paths. @param {Graph} graph @param {Drawn} run */
export function findFailingPath(graph, run) {
  const points = Array.from({ length: run.series.points }, (_, point) => point);
  const findNames = (/** @type {Health["state"]} */ state) =>
    [...graph.values()]
      .filter((node) => points.some((point) => assessHealth(node, point).state === state))
      .map((node) => node.name);
  const failing = findNames("failing");
  return addCallPaths(graph, [
    ...run.faults.flatMap((fault) => (fault.spans.length ? fault.on.split("->") : [])),
    ...(failing.length ? failing : findNames("strained")),
  ]);
}

/** `names` with their callers and callees, and the call paths to those. @param {Graph} graph @param {string[]} names */
export function findNeighborhood(graph, names) {
  const neighbors = names.flatMap((name) => {
    const { incoming = [], outgoing = [] } = graph.get(name) ?? {};
    return [name, ...incoming.map((edge) => edge.from), ...outgoing.map((edge) => edge.to)];
  });
  return addCallPaths(graph, neighbors);
}
