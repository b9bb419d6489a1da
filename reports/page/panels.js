// What each time chart shows.
import { number, rate, seconds, share } from "tipover/format.js";
import { goodput, peak, total } from "tipover/series.js";

/** @typedef {{ label: string, values: Column, classes?: string }} Line */
/** @typedef {{ kinds: Part["kind"][], columns: string[], score?: (values: Column) => number, isPinnedOnly?: boolean }} ComponentQuery Which components a chart can show. One with a negative score is shown only if it is pinned. */
/** @typedef {{ title: string, format: (value: number) => string, max?: number, isTall?: boolean, areas?: (series: Series) => Line[], lines?: (series: Series) => Line[], overlay?: (series: Series) => Line[], components?: ComponentQuery }} Panel */

const OUTCOMES = {
  ok: ["ok"],
  degraded: ["degraded"],
  refused: ["busy", "limited"],
  timeout: ["timeout"],
  error: ["error", "invalid", "wrong"],
};

/** The extremes of each point, where a long run has been thinned. @param {Series} series @returns {Line[]} */
const extremes = (series) =>
  series.step > 1
    ? [
        {
          label: "offered, highest second",
          values: total(series, ["load"], ["rate_max"]),
          classes: "line fine s1",
        },
        {
          label: "goodput, lowest second",
          values: total(series, ["load"], ["goodput_min"]),
          classes: "line fine s2",
        },
      ]
    : [];

/** @type {Panel[]} */
export const PANELS = [
  {
    title: "Offered load, and what became of it",
    format: rate,
    isTall: true,
    areas: (series) =>
      Object.entries(OUTCOMES)
        .map(([label, names]) => ({
          label,
          values: total(series, ["load"], names),
          classes: `area ${label}`,
        }))
        .filter((area) => area.label === "ok" || peak(area.values) > 0),
    lines: (series) => [
      { label: "offered", values: total(series, ["load"], ["rate"]), classes: "line ink" },
      ...extremes(series),
    ],
    overlay: (series) => [{ label: "goodput", values: goodput(series), classes: "line laid s4" }],
  },
  {
    title: "Latency, 99th percentile",
    format: seconds,
    components: { kinds: ["load"], columns: ["p99"] },
  },
  {
    title: "Waiting in queues",
    format: number,
    components: { kinds: ["service", "queue"], columns: ["queue_max", "lag_max"] },
  },
  {
    title: "Workers busy",
    format: share,
    max: 1,
    components: { kinds: ["service"], columns: ["utilization"] },
  },
  {
    title: "Requests in flight",
    format: number,
    components: { kinds: ["service"], columns: ["in_system"], isPinnedOnly: true },
  },
  {
    title: "Success rate of calls",
    format: share,
    max: 1,
    components: { kinds: ["link"], columns: ["success_rate"], isPinnedOnly: true },
  },
  {
    title: "Amplification: attempts per call",
    format: (value) => `${number(value)}×`,
    components: {
      kinds: ["link"],
      columns: ["amplification"],
      score: (values) => peak(values) - 1.005,
    },
  },
  {
    title: "Release: what breakers and guards let through",
    format: share,
    max: 1,
    components: {
      kinds: ["link", "guard"],
      columns: ["release"],
      score: (values) => values.filter((value) => (value ?? 1) < 1).length,
    },
  },
  {
    title: "Cache hits",
    format: share,
    max: 1,
    components: { kinds: ["link"], columns: ["hit_rate"] },
  },
  {
    title: "Open connections",
    format: number,
    components: { kinds: ["link"], columns: ["open_connections"] },
  },
  { title: "Probes", format: number, components: { kinds: ["probe"], columns: ["max"] } },
];
