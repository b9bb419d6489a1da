// The top bar: where we are, the clock, and the buttons that must always be in reach.
import { act, canAct, group, isOver, open, piece, setup } from "tipover/api.js";
import { html } from "tipover/dom.js";
import { clock } from "tipover/format.js";

const SPEEDS = /** @type {const} */ ([
  [1, "1×"],
  [5, "5×"],
  [20, "20×"],
  [100, "100×"],
  [1e6, "Fastest"],
]);

/** @param {string} id @param {string} text @param {() => void} onclick @param {string} [classes] */
const button = (id, text, onclick, classes) =>
  html("button", { id, onclick, class: classes }, text);

/** @param {Day} day @param {State} state @returns {Piece} */
export function header({ name, variant, variants, is_live: isLive }, { scenario, lesson }) {
  const time = html("output", { class: "clock", "aria-live": "off", "aria-label": "Time" });
  let hasWork = false;
  const leave = (/** @type {object} */ wish) => {
    if (!hasWork || confirm("This day is not saved. Leave it?")) return open(wish);
    chooser.value = variant;
  };
  const chooser = html(
    "select",
    {
      "aria-label": "Start again with this variant",
      onchange: () => leave({ scenario, variant: chooser.value }),
    },
    variants.map((each) => html("option", { selected: each === variant }, each)),
  );
  const endDay = () => {
    if (
      !isLive ||
      confirm("End this live game day? Its faults are lifted, and it cannot be resumed.")
    )
      act({ do: "end" });
  };
  const again = lesson ? { lesson: lesson.place } : { scenario, variant };
  const buttons = piece(
    html("div", { class: "row buttons" }),
    (day, state) => ({
      isRunning: day.phase === "running",
      isOver: isOver(day),
      speed: day.speed,
      isIdle: !canAct || day.phase === "starting" || state.lesson?.prediction === null,
    }),
    ({ isRunning, isOver, speed, isIdle }) => {
      if (isIdle) return [!canAct && html("span", { class: "verdict quiet" }, "watching")];
      const pace = html(
        "select",
        {
          id: "speed",
          "aria-label": "Speed",
          onchange: () => act({ do: "speed", factor: Number(pace.value) }),
        },
        SPEEDS.map(([factor, text]) =>
          html("option", { value: factor, selected: factor === speed }, text),
        ),
      );
      const transport = [
        button(
          "run",
          isRunning ? "Pause" : "Run",
          () => act({ do: isRunning ? "pause" : "resume" }),
          "main",
        ),
        button("step", "+1s", () => act({ do: "step", seconds: 1 }), "repeats"),
        button("leap", "+10s", () => act({ do: "step", seconds: 10 }), "repeats"),
        pace,
      ];
      return [
        ...(isLive || isOver ? [] : transport),
        (isOver || !isLive) && button("again", "Start again", () => leave(again)),
        !isOver && !lesson && button("end", "End and save", endDay),
      ];
    },
  );
  // It is never replaced or moved, so that a click on it is not lost and hits no other button.
  const liftAll = button("lift-all", "Lift every fault", () => act({ do: "lift_all" }), "danger");
  const mode = piece(
    html("span", { class: "quiet mode" }),
    (day, { connection }) =>
      ({ connected: day.phase, lost: "connection lost", closed: "ended", expired: "disconnected" })[
        connection
      ],
    (phase) => [`${isLive ? "live" : "virtual time"}, ${phase}`],
  );
  const all = group(
    html("header", { class: "row" }),
    canAct && setup.menu
      ? button("menu", "← Menu", () => leave({}))
      : html("span", { class: "brand" }, "Tipover"),
    html("h1", {}, name),
    canAct && !lesson && variants.length > 1
      ? chooser
      : variant !== "base" && html("span", {}, variant),
    time,
    mode,
    buttons,
    canAct && liftAll,
  );
  return {
    element: all.element,
    update(day, state) {
      [time.value, hasWork] = [
        clock(day.now),
        Boolean(day.saved?.Err) || (day.journal.length > 0 && !isOver(day) && !lesson && !isLive),
      ];
      liftAll.disabled = isOver(day) || day.phase === "starting";
      chooser.disabled = isLive && !isOver(day);
      all.update(day, state);
    },
  };
}
