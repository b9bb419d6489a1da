// The middle column: the topology and the charts, as of now or of where the pointer is.
import { isOver } from "tipover/api.js";
import { drawCharts } from "tipover/charts.js";
import { html, onResize } from "tipover/dom.js";
import { timeOf } from "tipover/series.js";
import { createDiagramView } from "tipover/viewport.js";

/** The axis grows in these steps, so that the charts do not squirm. */
const STRETCH = 60;

/** @param {Day} first @param {string} description A lesson shows none, as it may give the answer away. @returns {Piece} */
export function stage(first, description) {
  const [diagram, charts, hint] = [
    createDiagramView({ opensOnFailingPath: false }),
    html("div"),
    html("p", { class: "quiet hint" }),
  ];
  const element = html(
    "section",
    { class: "card stage", "aria-label": "The system", tabindex: 0 },
    hint,
    diagram.element,
    charts,
  );
  let [day, drawn] = [first, ""];
  /** @type {number | null} */
  let pointed = null;
  /** @type {(time: number) => void} */
  let moveCursor = () => {};

  function onPoint(/** @type {number | null} */ time) {
    const latest = timeOf(day.series, day.series.points);
    pointed = time;
    moveCursor(Math.min(time ?? latest, latest));
    // The last second still had its faults, but none is on once the day is over.
    diagram.draw(time === null && isOver(day) ? { ...day, faults: [] } : day, time ?? latest);
  }

  function draw() {
    const { start = 0, points } = day.series;
    hint.hidden = points > 0;
    hint.textContent = `${description} ${day.phase === "starting" ? "The services are starting…" : "Nothing moves until the clock runs."}`;
    const end = start + Math.max(1, Math.ceil(points / STRETCH)) * STRETCH;
    moveCursor = drawCharts(charts, { run: day, end, heights: [124, 66], onPoint });
    onPoint(pointed);
  }

  charts.addEventListener("pointerleave", () => onPoint(null));
  onResize(element, draw);
  return {
    element,
    update(next) {
      day = next;
      if (
        drawn !==
        (drawn = JSON.stringify([
          day.series.start,
          day.series.points,
          day.faults.map((fault) => fault.spans),
          day.events.length,
          day.phase,
        ]))
      )
        draw();
    },
  };
}
