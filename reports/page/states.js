// The two charts in which the two stable states show.
import { html, svg } from "tipover/dom.js";
import { number, rate } from "tipover/format.js";
import { legendEntry, plot, through } from "tipover/plot.js";
import { faultsAt, goodput, peak, pointAt, timeOf, total } from "tipover/series.js";

const LABEL_HEIGHT = 16;

/** @param {Series} series */
const backlog = (series) => total(series, ["service", "queue"], ["in_system", "lag_max"]);

/** Backlog against goodput. Gives the function that moves its cursor. @param {HTMLElement} root @param {Drawn} run @param {Drawn} [other] */
export function drawPhases(root, run, other) {
  const paths = (other ? [run, other] : [run]).map(({ series }) => ({
    held: backlog(series),
    served: goodput(series),
  }));
  const most = 1.5 * Math.max(10, ...paths.map(({ held }) => peak(held)));
  const ticks = [0, 10, 100, 1e3, 1e4, 1e5, 1e6].filter((tick) => tick <= most);
  const across = {
    min: 0,
    max: most,
    log: true,
    ticks,
    format: number,
    title: "backlog: requests inside the system",
  };
  const up = {
    min: 0,
    max: 1.2 * Math.max(1, ...paths.map(({ served }) => peak(served))),
    format: rate,
    title: "goodput",
  };
  const {
    root: chart,
    box,
    x,
    y,
  } = plot("Backlog against goodput", root.clientWidth, 240, across, up);
  const [own, laid] = paths.map(({ held, served }) =>
    held.map((value, point) => /** @type {[number, number]} */ ([x(value), y(served[point])])),
  );
  const dot = (/** @type {[number, number]} */ [cx, cy], /** @type {number} */ point) =>
    faultsAt(run, timeOf(run.series, point)).length
      ? svg("path", { d: `M${cx} ${cy - 5}l5 9h-10z`, class: "dot faulted" })
      : svg("circle", { cx, cy, r: 3, class: "dot" });
  const name = (
    /** @type {string} */ text,
    /** @type {[number, number] | undefined} */ at,
    /** @type {number} */ rise,
  ) =>
    at
      ? [
          svg(
            "text",
            {
              x: Math.max(box.left + 20, Math.min(at[0], box.right - 20)),
              y: at[1] - rise,
              "text-anchor": "middle",
              class: "named",
            },
            text,
          ),
        ]
      : [];
  const [first, last] = [own[0], own.at(-1)];
  const isBack = first && last && Math.hypot(first[0] - last[0], first[1] - last[1]) < 45;
  const cursor = svg("circle", { r: 8, class: "cursor" });
  chart.append(
    svg("path", { d: through(own), class: "line fine s0" }),
    svg("path", { d: through(laid ?? []), class: "line laid s4" }),
    ...own.map(dot),
    ...(isBack
      ? name("start and end", first, 16)
      : [...name("start", first, 16), ...name("end", last, 16)]),
    cursor,
  );
  const legend = html(
    "ul",
    { class: "legend" },
    html("li", {}, "● no fault"),
    html("li", {}, "▲ fault on"),
    other && legendEntry("line laid s4", other.variant),
  );
  root.replaceChildren(chart, legend);
  return (/** @type {number} */ time) => {
    const [cx, cy] = own[pointAt(run.series, time)] ?? [-20, -20];
    cursor.setAttribute("transform", `translate(${cx} ${cy})`);
  };
}

/** Load against goodput, from a healthy start and from a jam. @param {HTMLElement} root @param {Hysteresis} found */
export function drawLoop(root, { collapse_rate: collapse, recovery_rate, load, probes }) {
  const [widest, recovery] = [Math.max(1.25 * collapse, 1.1 * load), recovery_rate ?? collapse];
  const across = { min: 0, max: widest, format: rate, title: "offered load" };
  const {
    root: chart,
    box,
    x,
    y,
  } = plot("The hysteresis loop", root.clientWidth, 320, across, {
    min: 0,
    max: 1.15 * collapse,
    format: rate,
    title: "goodput",
  });
  const seen = probes.filter((probe) => probe.rate <= widest).sort((a, b) => a.rate - b.rate);
  const hasJams = probes.some((probe) => probe.after_jam && !probe.passed);
  const jams = seen.filter((probe) => !probe.passed && probe.after_jam === hasJams);
  const [low, high] = [jams[0]?.goodput ?? 0, jams.at(-1)?.goodput ?? 0];
  const jammed = [
    [recovery, low],
    ...jams.map((probe) => [probe.rate, probe.goodput]),
    [widest, high],
  ];
  const turn = (/** @type {number} */ at, /** @type {number} */ from, /** @type {number} */ to) =>
    svg("path", {
      d: `M${x(at)} ${y(from)}V${y(to)}`,
      class: "line ink fine",
      "marker-end": "url(#arrow)",
    });
  const isReversible = recovery_rate != null && rate(recovery) === rate(collapse);
  const labels = [
    {
      text: isReversible ? "collapses and heals at" : "collapses at",
      at: collapse,
      top: y(collapse) - 6,
    },
    { text: "today", at: load, top: box.bottom - 30 },
    ...(recovery_rate == null || isReversible
      ? []
      : [{ text: "heals at", at: recovery, top: y(recovery) - 8 }]),
  ].sort((a, b) => a.top - b.top);
  let previousTop = -Infinity;
  const drawLabel = (/** @type {(typeof labels)[0]} */ { text, at, top }) => {
    const isLeftOfRate = x(at) > (box.left + box.right) / 2;
    previousTop = Math.max(top, previousTop + LABEL_HEIGHT);
    return svg(
      "text",
      {
        x: x(at) + (isLeftOfRate ? -8 : 6),
        y: previousTop,
        "text-anchor": isLeftOfRate ? "end" : "start",
        class: "named",
      },
      `${text} ${rate(at)}`,
    );
  };
  chart.append(
    svg("rect", {
      x: x(recovery),
      y: box.top,
      width: Math.max(0, x(collapse) - x(recovery)),
      height: box.bottom - box.top,
      class: "span",
    }),
    svg("path", { d: `M${x(load)} ${box.top}V${box.bottom}`, class: "cursor" }),
    svg("path", { d: `M${x(0)} ${y(0)}L${x(collapse)} ${y(collapse)}`, class: "line healthy" }),
    svg("path", {
      d: through(jammed.map(([at, served]) => [x(at), y(served)])),
      class: "line jammed",
    }),
    turn(collapse, collapse, high),
    turn(recovery, low, recovery),
    ...seen.map((probe) =>
      svg("circle", {
        cx: x(probe.rate),
        cy: y(Math.min(probe.goodput, 1.1 * collapse)),
        r: 3,
        class: "dot",
      }),
    ),
    ...labels.map(drawLabel),
  );
  const legend = [
    legendEntry("line healthy", "healthy"),
    legendEntry("line jammed", "jammed"),
    legendEntry("span", "both states are stable"),
    html("li", {}, "● a load that was tried"),
  ];
  root.replaceChildren(chart, html("ul", { class: "legend" }, legend));
}
