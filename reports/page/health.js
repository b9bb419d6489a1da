// The state of one component at one point of the series.
import { number, share } from "tipover/format.js";

/** @param {GraphNode} node @param {number} point @returns {Health} */
export function assessHealth({ part, incoming, outgoing }, point) {
  const read = (/** @type {Part} */ { columns }, /** @type {string} */ name) =>
    columns[name]?.[point] ?? 0;
  const sum = (/** @type {(edge: Part) => number} */ figure) =>
    incoming.reduce((total, edge) => total + figure(edge.part), 0);
  const graded = (/** @type {number} */ good, /** @type {boolean} */ isStrained) =>
    good < 0.5 ? "failing" : good < 0.95 || isStrained ? "strained" : "well";
  if (part.kind === "load") {
    const [ok, degraded] = [read(part, "ok"), read(part, "degraded")];
    const ended = ["timeout", "error", "busy", "limited", "invalid", "wrong"].reduce(
      (total, name) => total + read(part, name),
      ok + degraded,
    );
    if (!ended)
      return {
        state: read(part, "rate") ? "strained" : "idle",
        lines: [read(part, "rate") ? "no answers" : "idle"],
      };
    const good = (ok + degraded) / ended;
    return {
      state: graded(good, degraded > 0.05 * ended),
      lines: [`${share(good)} answered`, degraded ? `${share(degraded / ended)} degraded` : ""],
    };
  }
  const [arrivals, waiting, busy] = [
    sum((edge) => read(edge, "rate")),
    read(part, "queue_max") + read(part, "lag_max"),
    read(part, "utilization"),
  ];
  const good = arrivals
    ? sum(
        (edge) =>
          read(edge, "rate") *
          (edge.columns.success_rate?.[point] ?? (edge.columns.success_rate ? 1 : 0)),
      ) / arrivals
    : 1;
  const [inside, connections] = [
    read(part, "in_system"),
    sum((edge) => read(edge, "open_connections")),
  ];
  const isCalling = outgoing.some((edge) => read(edge.part, "rate") > 0);
  if (!arrivals && !waiting && !inside && !connections)
    return { state: "idle", lines: [isCalling ? "not measured" : "idle"] };
  const load = part.columns.utilization
    ? `${share(busy)} busy`
    : connections
      ? `${number(connections)} open`
      : part.columns.in_system
        ? `${number(Math.round(inside))} inside`
        : "";
  const trouble =
    waiting >= 5 ? `${number(waiting)} waiting` : good < 0.95 ? `${share(1 - good)} fail` : "";
  return {
    state: graded(good, busy > 0.95 || (part.kind === "queue" && waiting > 2 * arrivals)),
    lines: [load, trouble].filter(Boolean),
  };
}
