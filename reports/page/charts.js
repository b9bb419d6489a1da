// The time charts: one axis for all, faults shaded, changes marked.
import { html, svg } from "tipover/dom.js";
import { clock, shorten } from "tipover/format.js";
import { buildLines } from "tipover/lines.js";
import { PANELS } from "tipover/panels.js";
import { legendEntry, plot, through, ticksOf } from "tipover/plot.js";
import { peak, pointAt, timeOf } from "tipover/series.js";

/** @typedef {import("tipover/panels.js").Panel} Panel */
/** @typedef {ReturnType<typeof plot>} Plot */
/** @typedef {{ run: Drawn, other?: Drawn, chosen?: string[], end: number, heights: [number, number], onPoint: (time: number | null) => void }} Options */

const TIME_STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 86400];

/** Fills `root` with the charts, and gives the function that moves their cursor. @param {HTMLElement} root @param {Options} options */
export function drawCharts(root, options) {
  const width = root.clientWidth;
  const charts = PANELS.flatMap((panel) => chart(panel, width, options) ?? []);
  root.replaceChildren(...charts.map(({ figure }) => figure));
  return (/** @type {number} */ time) => charts.forEach(({ moveTo }) => moveTo(time));
}

/** @param {Panel} panel @param {number} width @param {Options} options */
function chart(panel, width, options) {
  const { run, end, heights, onPoint } = options;
  const [lines, areas] = [buildLines(panel, options), panel.areas?.(run.series) ?? []];
  if (!lines.length) return null;
  let top = Array.from({ length: run.series.points }, () => 0);
  const stacked = areas.map(
    (area) => (top = top.map((below, point) => below + (area.values[point] ?? 0))),
  );
  const max =
    panel.max ??
    ((panel.isTall ? 1.18 : 1.08) *
      Math.max(peak(top), ...lines.map((line) => peak(line.values))) ||
      1);
  const start = run.series.start ?? 0;
  const step = TIME_STEPS.find((step) => (end - start) / step <= width / 75) ?? end;
  const across = { min: start, max: end, format: clock, ticks: ticksOf(start, end, step) };
  const frame = plot(panel.title, width, heights[panel.isTall ? 0 : 1], across, {
    min: 0,
    max,
    format: panel.format,
  });
  const { root, box, x, y } = frame;
  const steps = (/** @type {Series} */ series, /** @type {Column} */ values) =>
    through(
      values.flatMap((value, point) =>
        [point, point + 1].map((edge) =>
          value == null ? null : [x(Math.min(end, timeOf(series, edge))), y(value)],
        ),
      ),
    );
  const bands = stacked.map((values, index) =>
    svg("path", {
      d: values.length ? `${steps(run.series, values)}V${box.bottom}H${box.left}Z` : "",
      class: areas[index].classes,
    }),
  );
  const cursor = svg("path", { class: "cursor" });
  root.append(
    ...bands.reverse(),
    ...faultSpans(frame, options, panel.isTall),
    ...lines.map((line) =>
      svg("path", { d: steps(line.series, line.values), class: line.classes }),
    ),
    ...marks(frame, run),
    cursor,
  );
  root.addEventListener("pointermove", (event) =>
    onPoint(
      start +
        ((event.clientX - root.getBoundingClientRect().left - box.left) / (box.right - box.left)) *
          (end - start),
    ),
  );
  root.addEventListener("pointerleave", () => onPoint(null));
  const readings = [...areas.map((area) => ({ ...area, series: run.series })), ...lines].map(
    (line) => ({ ...line, shown: html("b") }),
  );
  const legend = html(
    "ul",
    { class: "legend" },
    readings.map((line) => legendEntry(line.classes ?? "", line.label, line.shown)),
  );
  const moveTo = (/** @type {number} */ time) => {
    cursor.setAttribute(
      "d",
      `M${x(Math.max(start, Math.min(end, time)))} ${box.top}V${box.bottom}`,
    );
    for (const { shown, values, series } of readings) {
      const value = values[pointAt(series, time)];
      shown.textContent = value == null ? "–" : panel.format(value);
    }
  };
  return {
    figure: html(
      "figure",
      { class: "chart" },
      html("figcaption", {}, html("h3", {}, panel.title), legend),
      root,
    ),
    moveTo,
  };
}

/** @param {Plot} frame @param {Options} options @param {boolean | undefined} isNamed */
function faultSpans({ box, x }, { run }, isNamed) {
  let namedUntil = 0;
  const spans = run.faults.flatMap((fault) =>
    fault.spans.map((span) => ({
      fault,
      left: Math.max(box.left, x(span[0])),
      right: Math.min(box.right, x(span[1])),
    })),
  );
  const seen = spans.filter(({ left, right }) => right >= left).sort((a, b) => a.left - b.left);
  return seen.flatMap(({ fault, left, right }) => {
    const shade = svg(
      "rect",
      {
        x: left,
        y: box.top,
        width: Math.max(2, right - left),
        height: box.bottom - box.top,
        class: "span",
      },
      svg("title", {}, `${fault.name} ${fault.does}`),
    );
    if (!isNamed) return [shade];
    const bar = svg("rect", {
      x: left,
      y: box.top - 3,
      width: Math.max(2, right - left),
      height: 4,
      class: "bar",
    });
    if (left < namedUntil) return [shade, bar];
    const name = `fault: ${shorten(fault.name, 24)}`;
    namedUntil = left + 7 * name.length;
    return [
      shade,
      bar,
      svg(
        "text",
        { x: Math.min(left + 4, box.right - 7 * name.length), y: box.top + 13, class: "named" },
        name,
      ),
    ];
  });
}

/** A diamond for what an operator did, and a triangle for a controller. @param {Plot} frame @param {Drawn} run */
function marks({ box, x }, run) {
  const taken = new Set();
  return run.events.flatMap(({ at, kind, subject, text }) => {
    const place = `${kind} ${Math.round(x(at) / 5)}`;
    if (kind.startsWith("fault") || x(at) < box.left || x(at) > box.right || taken.has(place))
      return [];
    taken.add(place);
    const d =
      kind === "action"
        ? `M${x(at)} ${box.bottom}V${box.top + 4}l-5 -5 5 -5 5 5 -5 5`
        : `M${x(at)} ${box.top + 1}l-4 -7h8z`;
    return [
      svg(
        "path",
        { d, class: `mark ${kind}` },
        svg("title", {}, `${clock(at)} ${subject}: ${text}`),
      ),
    ];
  });
}
