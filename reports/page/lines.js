// Selects the components that a chart shows, and gives each a line style.
import { partsOf, peak } from "tipover/series.js";

/** @typedef {import("tipover/panels.js").Panel} Panel */
/** @typedef {import("tipover/panels.js").ComponentQuery} ComponentQuery */
/** @typedef {{ run: Drawn, other?: Drawn, chosen?: string[] }} Selection With `chosen`, even if empty, the faulted components are pinned. */

/** The number of line styles in the style sheet. */
export const MAX_LINE_COUNT = 8;
const DEFAULT_LINE_COUNT = 4;

/** @param {Series} series @param {ComponentQuery} query */
function listCandidates(series, { kinds, columns, score = peak }) {
  return partsOf(series, ...kinds).flatMap(([label, part], index) => {
    const values = columns.map((name) => part.columns[name]).find(Boolean);
    return values ? [{ label, values, index, score: score(values) }] : [];
  });
}

/** The chosen components that `query` applies to; or else the faulted ones and those that score highest. @param {Drawn} run @param {ComponentQuery} query @param {string[] | undefined} chosen */
function selectComponents(run, query, chosen) {
  const ranked = listCandidates(run.series, query).sort((a, b) => b.score - a.score);
  // A service is also represented by the links that call it, as a real one has no figures of its own.
  const findPinned = (/** @type {string[]} */ names) => [
    ...ranked.filter(({ label }) => names.includes(label)),
    ...ranked.filter(({ label, score }) => score >= 0 && names.includes(label.split("->")[1])),
  ];
  const selected = findPinned(chosen ?? []);
  if (!selected.length) {
    const faulted = run.faults
      .filter((fault) => chosen && fault.spans.length)
      .map((fault) => fault.on);
    selected.push(...findPinned(faulted).slice(0, DEFAULT_LINE_COUNT));
    if (!query.isPinnedOnly)
      selected.push(...ranked.filter(({ score }) => score >= 0).slice(0, DEFAULT_LINE_COUNT));
  }
  return [...new Set(selected)].slice(0, MAX_LINE_COUNT).sort((a, b) => a.index - b.index);
}

/** A component has one colour in both runs, which does not depend on the overlay. @param {ComponentQuery} query @param {Selection} selection */
function buildComponentLines(query, { run, other, chosen }) {
  const own = selectComponents(run, query, chosen);
  const overlaid = other ? listCandidates(other.series, query) : [];
  const isOverridden = own.some(({ label }) => chosen?.includes(label));
  /** @type {Map<string, number>} */
  const styles = new Map();
  for (const { label, index } of [
    ...own,
    ...(other && !isOverridden ? selectComponents(other, query, chosen) : []),
  ]) {
    if (styles.has(label) || styles.size === MAX_LINE_COUNT) continue;
    let style = index % MAX_LINE_COUNT;
    while ([...styles.values()].includes(style)) style = (style + 1) % MAX_LINE_COUNT;
    styles.set(label, style);
  }
  const applyStyles = (/** @type {typeof own} */ lines, /** @type {string} */ classes) =>
    lines
      .filter(({ label }) => styles.has(label))
      .map(({ label, values }) => ({ label, values, classes: `${classes} s${styles.get(label)}` }));
  return [
    applyStyles(listCandidates(run.series, query), "line"),
    applyStyles(overlaid, "line laid"),
  ];
}

/** @param {Panel} panel @param {Selection} selection */
export function buildLines(panel, selection) {
  const { run, other } = selection;
  const [own = [], overlaid = []] = panel.components
    ? buildComponentLines(panel.components, selection)
    : [panel.lines?.(run.series), other && panel.overlay?.(other.series)];
  const lines = own.map((line) => ({ ...line, series: run.series }));
  if (!other) return lines;
  return lines.concat(
    overlaid.map((line) => ({
      ...line,
      label: `${line.label} in ${other.variant}`,
      series: other.series,
    })),
  );
}
