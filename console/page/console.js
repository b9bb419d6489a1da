// Lays the page out afresh for each day, and passes every new state to its pieces.
import { alertBar, group } from "tipover/api.js";
import { follow } from "tipover/connection.js";
import { controls } from "tipover/controls.js";
import { html } from "tipover/dom.js";
import { header } from "tipover/header.js";
import { lesson } from "tipover/lesson.js";
import { menu } from "tipover/menu.js";
import { stage } from "tipover/stage.js";
import { standing } from "tipover/standing.js";

let edition = -1;
/** @type {Piece | null} */
let page = null;

const banner = html("p", { class: "banner", id: "connection", role: "alert", hidden: true });

/** @param {State} state */
function describeConnection({ connection, day }) {
  const directory = day?.saved?.Ok;
  return {
    connected: "",
    lost: "No connection to the console. What this page shows is out of date, and faults may still be on. Trying again…",
    closed: directory ? `Ended, saved in ${directory}` : "The console has ended.",
    expired: "This link has expired. The console prints new links each time that it starts.",
  }[connection];
}

// The second click of a double click would repeat the first or, on a button that toggles, undo it.
addEventListener(
  "click",
  (event) => {
    if (
      event.detail < 2 ||
      !(event.target instanceof Element) ||
      !event.target.closest("button:not(.repeats)")
    )
      return;
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);

follow((state) => {
  const { day } = state;
  const text = describeConnection(state);
  if (banner.textContent !== text) banner.textContent = text;
  banner.hidden = !text;
  document.body.dataset.connection = state.connection;
  if (edition !== state.edition) {
    edition = state.edition;
    page =
      day &&
      group(
        html("main", { class: "day" }),
        header(day, state),
        controls(day),
        stage(day, state.lesson ? "" : (day.description ?? "")),
        state.lesson ? lesson() : standing(),
      );
    document
      .getElementById("app")
      ?.replaceChildren(
        html("div", { class: "messages" }, banner, alertBar),
        page?.element ?? menu(),
      );
    document.title = day ? `Tipover: ${day.name}` : "Tipover";
    scrollTo(0, 0);
    document.getElementById("lesson")?.focus({ preventScroll: true });
  }
  if (day) page?.update(day, state);
});
