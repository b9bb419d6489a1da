// Brings the report to life. The words are in the page already; this adds what is drawn.
import { drawCharts } from "tipover/charts.js";
import { createComponentChooser } from "tipover/chooser.js";
import { html, onResize, prose } from "tipover/dom.js";
import { clock } from "tipover/format.js";
import { faultsAt, goodput, timeOf, total } from "tipover/series.js";
import { drawLoop, drawPhases } from "tipover/states.js";
import { createDiagramView } from "tipover/viewport.js";

/** @typedef {Drawn & { label: string, story: string[], passed: boolean, overlay_index: number | null }} Shown */

const PLAY_TIME = 12_000;

/** The end of the first fault; or, with no fault or no pass, the last time of the largest shortfall in goodput. @param {Shown} run */
function findInitialTime({ series, faults, passed }) {
  const [span] = faults.flatMap((fault) => fault.spans);
  if (span && passed) return Math.max(span[0], span[1] - series.step);
  const served = goodput(series);
  const shortfalls = total(series, ["load"], ["rate"]).map(
    (offered, point) => offered - served[point],
  );
  return timeOf(series, Math.max(0, shortfalls.lastIndexOf(Math.max(...shortfalls))));
}

/** @param {HTMLElement} root @param {Shown[]} runs @param {number} initialIndex */
function explore(root, runs, initialIndex) {
  const options = () => runs.map((run, index) => html("option", { value: index }, run.label));
  const first = html(
    "select",
    { id: "shown", onchange: () => selectRun(Number(first.value)) },
    options(),
  );
  const second = html(
    "select",
    { id: "laid", onchange: () => draw() },
    html("option", { value: "" }, "nothing"),
    options(),
  );
  const slider = html("input", {
    type: "range",
    min: 0,
    "aria-label": "Time",
    oninput: () => moveTo(slider.valueAsNumber),
  });
  const button = html("button", { onclick: () => play() }, "Play");
  const diagram = createDiagramView({ opensOnFailingPath: true });
  const names = new Set(runs.flatMap((run) => Object.keys(run.series.parts)));
  const chooser = createComponentChooser([...names], draw);
  const [now, story, phases, charts] = [
    html("output"),
    html("p", { class: "story" }),
    html("div"),
    html("div"),
  ];
  root.append(
    html(
      "div",
      { class: "row" },
      html("label", {}, "Show ", first),
      runs.length > 1 && html("label", {}, "Lay over it ", second),
    ),
    story,
    html("div", { class: "row scrubber" }, button, slider, now),
    html(
      "div",
      { class: "pair" },
      html("figure", {}, html("h3", {}, "The system at that moment"), diagram.element),
      html("figure", {}, html("h3", {}, "Where it settles"), phases),
    ),
    html(
      "p",
      { class: "quiet" },
      "Faults are shaded. ◆ marks what an operator did, and ▼ a breaker or guard changing.",
    ),
    chooser.element,
    charts,
  );
  /** @type {((time: number) => void)[]} */
  let cursors = [];
  let [run, timer] = [runs[0], 0];

  function moveTo(/** @type {number} */ time) {
    slider.value = String(time);
    const at = slider.valueAsNumber;
    now.value = [
      clock(at),
      ...faultsAt(run, at)
        .map((fault) => `fault: ${fault.name}`)
        .slice(0, 1),
    ].join(" · ");
    cursors.forEach((move) => move(at + run.series.step / 2));
    diagram.draw(run, at);
  }

  function draw() {
    run = runs[Number(first.value)];
    const other = second.value ? runs[Number(second.value)] : undefined;
    const end = Math.max(...[run, other ?? run].map(({ series }) => timeOf(series, series.points)));
    Object.assign(slider, {
      step: run.series.step,
      max: timeOf(run.series, run.series.points - 1),
    });
    story.replaceChildren(...(run === runs[0] ? [] : prose(run.story.join(" "))));
    const onPoint = (/** @type {number | null} */ time) =>
      time == null || timer || moveTo(time - run.series.step / 2);
    cursors = [
      drawCharts(charts, {
        run,
        other,
        chosen: chooser.getChosen(),
        end,
        heights: [190, 110],
        onPoint,
      }),
      drawPhases(phases, run, other),
    ];
    moveTo(slider.valueAsNumber);
  }

  function play() {
    clearInterval(timer);
    const advance = () =>
      slider.value === slider.max ? play() : moveTo(slider.valueAsNumber + run.series.step);
    if (!timer && slider.value === slider.max) moveTo(0);
    timer = timer ? 0 : setInterval(advance, Math.min(250, PLAY_TIME / run.series.points));
    button.textContent = timer ? "Pause" : "Play";
  }

  /** In a comparison, the same variant of the earlier result is overlaid. @param {number} index */
  function selectRun(index) {
    first.value = String(index);
    if (runs.some((each) => each.overlay_index != null))
      second.value = String(runs[index].overlay_index ?? "");
    draw();
  }

  function openRun(/** @type {number} */ index) {
    selectRun(index);
    moveTo(findInitialTime(run));
  }

  for (const link of document.querySelectorAll("a[data-run]"))
    link.addEventListener("click", () => openRun(Number(link.getAttribute("data-run"))));
  openRun(initialIndex);
  onResize(root, draw);
}

/** @type {{ runs: Shown[], initial_index: number, hysteresis: Hysteresis | null }} */
const { runs, initial_index, hysteresis } = JSON.parse(
  document.getElementById("data")?.textContent ?? "",
);
const [explorer, loop] = ["explorer", "loop"].map((id) => document.getElementById(id));
if (explorer) explore(explorer, runs, initial_index);
if (loop && hysteresis) {
  drawLoop(loop, hysteresis);
  onResize(loop, () => drawLoop(loop, hysteresis));
}
