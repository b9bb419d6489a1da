// The right column of a lesson: predict, push, and see why.
import { act, canAct, open, piece, predict, setup } from "tipover/api.js";
import { html, prose } from "tipover/dom.js";

/** @param {string} id @param {string} text @param {() => void} onclick @param {string} [classes] */
const button = (id, text, onclick, classes) =>
  html("button", { id, onclick, class: classes, disabled: !canAct }, text);

/** @param {Lesson["outcome"]} outcome */
function describeOtherMoves(outcome) {
  const moves = outcome?.other_moves ?? [];
  const text = `You also ${moves.join("; ")}. That is another experiment than the one you predicted, so the lesson's explanation does not apply. To get it, start again.`;
  return moves.length > 0 && html("p", { class: "notice" }, prose(text));
}

/** @param {Lesson} lesson */
function explanation({ place: [number, step], steps, prediction, choices, outcome }) {
  const hasNext = number + 1 < (setup.menu?.lessons.length ?? 0);
  const [text, wish] =
    step + 1 < steps
      ? ["Next step", { lesson: [number, step + 1] }]
      : hasNext
        ? ["Next lesson", { lesson: [number + 1, 0] }]
        : ["Back to the menu", {}];
  const isRight = outcome?.came_true === prediction;
  const judgement = () => [
    html(
      "p",
      {},
      html(
        "b",
        { class: isRight ? "good" : "unsure" },
        isRight ? "✓ As you predicted. " : "✗ Not as you predicted. ",
      ),
      prose(choices[outcome?.came_true ?? 0]),
      ".",
    ),
    html("p", {}, prose(outcome?.because ?? "")),
  ];
  const isJudged = outcome?.came_true !== undefined;
  return html(
    "div",
    { id: "explanation", role: "status" },
    html("h2", {}, "3. What happened"),
    isJudged ? judgement() : describeOtherMoves(outcome),
    html(
      "details",
      { open: !isJudged },
      html("summary", {}, "The whole story"),
      html("p", {}, prose(outcome?.story?.join(" ") ?? "")),
    ),
    html(
      "p",
      {},
      button("next", text, () => open(wish), "main"),
    ),
  );
}

/** @param {Lesson} lesson */
function push({ place, outcome }) {
  return html(
    "div",
    {},

    html(
      "p",
      { class: "row" },
      button("explain", "What happened?", () => act({ do: "pause" }), "main"),
      button("show", "Do it for me", () => open({ lesson: place, show: true })),
    ),
    html("p", { class: "quiet", role: "status" }, prose(outcome?.lacks ?? "")),
    describeOtherMoves(outcome),
  );
}

export const lesson = () =>
  piece(
    html("aside", {
      class: "card side lesson",
      id: "lesson",
      "aria-label": "The lesson",
      tabindex: 0,
    }),
    (_, state) => state.lesson,
    (lesson) => {
      if (!lesson) return [];
      const { title, place, steps, question, choices, prediction, outcome } = lesson;
      return [
        html("div", { class: "brand" }, `${title}, ${place[1] + 1} of ${steps}`),
        html("h2", {}, "1. Predict"),
        html("p", {}, prose(question)),
        prediction === null
          ? html(
              "div",
              { class: "choices" },
              choices.map((text, index) =>
                html(
                  "button",
                  { id: `choice-${index}`, disabled: !canAct, onclick: () => predict(index) },
                  prose(text),
                ),
              ),
            )
          : html(
              "p",
              { class: "quiet" },
              "You said: ",
              html("q", {}, prose(choices[prediction] ?? "")),
            ),
        prediction !== null && html("h2", {}, "2. Push it"),
        prediction !== null && html("p", { class: outcome?.story && "quiet" }, prose(lesson.task)),
        prediction !== null && (outcome?.story ? explanation(lesson) : push(lesson)),
        place[1] > 0 &&
          html(
            "p",
            {},
            button("previous", "← Previous step", () => open({ lesson: [place[0], place[1] - 1] })),
          ),
      ];
    },
  );
