// Reads a run's series. A column that is left out was all zero.

/** @param {Series} series @param {number} point */
export const timeOf = (series, point) => (series.start ?? 0) + point * series.step;

/** @param {Series} series @param {number} time */
export const pointAt = (series, time) =>
  Math.max(0, Math.min(series.points - 1, Math.floor((time - (series.start ?? 0)) / series.step)));

/** @param {Series} series @param {Part["kind"][]} kinds */
export const partsOf = (series, ...kinds) =>
  Object.entries(series.parts).filter(([, part]) => kinds.includes(part.kind));

/** The sum of some columns over all parts of some kinds. @param {Series} series @param {Part["kind"][]} kinds @param {string[]} names */
export function total(series, kinds, names) {
  const sums = Array.from({ length: series.points }, () => 0);
  for (const [, part] of partsOf(series, ...kinds)) {
    for (const name of names)
      part.columns[name]?.forEach((value, point) => (sums[point] += value ?? 0));
  }
  return sums;
}

/** @param {Series} series */
export const goodput = (series) => total(series, ["load"], ["ok", "degraded"]);

/** @param {Column} column */
export const peak = (column) =>
  column.reduce((/** @type {number} */ most, value) => Math.max(most, value ?? 0), 0);

/** @param {Drawn} run @param {number} time */
export function faultsAt(run, time) {
  const from = timeOf(run.series, pointAt(run.series, time));
  const overlaps = (/** @type {[number, number]} */ [start, end]) =>
    start < from + run.series.step && (end > from || start >= from);
  return run.faults.filter((fault) => fault.spans.some(overlaps));
}
