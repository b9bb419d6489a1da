// The first page: the lessons and the catalog.
import { canAct, open, setup } from "tipover/api.js";
import { html } from "tipover/dom.js";

/** @param {string} title @param {string} text @param {object} wish */
const tile = (title, text, wish) =>
  html(
    "button",
    { class: "card tile", disabled: !canAct, onclick: () => open(wish) },
    html("b", {}, title),
    html("span", { class: "quiet" }, text),
  );

export function menu() {
  const { lessons = [], catalog = [] } = setup.menu ?? {};
  const topics = [...new Set(catalog.map((entry) => entry.topic))];
  return html(
    "main",
    { class: "menu" },
    html("div", { class: "brand" }, "Tipover"),
    html("h1", {}, canAct ? "Push a system until it tips over" : "Waiting for a day to start"),
    lessons.length > 0 && html("h2", {}, "Lessons"),
    html(
      "div",
      { class: "tiles" },
      lessons.map(({ title, summary }, index) =>
        tile(`${index + 1}. ${title}`, summary, { lesson: [index, 0] }),
      ),
    ),
    html("h2", {}, "Scenarios to explore"),
    topics.flatMap((topic) => [
      html("h3", {}, topic),
      html(
        "div",
        { class: "tiles" },
        catalog
          .filter((entry) => entry.topic === topic)
          .map(({ name, description }) => tile(name, description, { scenario: name })),
      ),
    ]),
  );
}
