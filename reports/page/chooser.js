// Lets the reader choose the components that the charts show.
import { html } from "tipover/dom.js";
import { MAX_LINE_COUNT } from "tipover/lines.js";

/** @param {string[]} names @param {() => void} onChange */
export function createComponentChooser(names, onChange) {
  /** @type {Set<string>} */
  const chosen = new Set();
  const buttons = html("span", { class: "row" });
  const menu = html(
    "select",
    { onchange: () => toggleComponent(menu.value) },
    html("option", { value: "" }, "choose…"),
    names.toSorted().map((name) => html("option", { value: name }, name)),
  );

  function toggleComponent(/** @type {string} */ name) {
    if (!chosen.delete(name)) chosen.add(name);
    menu.value = "";
    menu.disabled = chosen.size === MAX_LINE_COUNT;
    buttons.replaceChildren(
      ...[...chosen].map((each) =>
        html(
          "button",
          { "aria-label": `Remove ${each}`, onclick: () => toggleComponent(each) },
          `${each} ✕`,
        ),
      ),
    );
    menu.focus();
    onChange();
  }

  return {
    element: html(
      "div",
      { class: "row chooser" },
      html("label", {}, "Chart a component ", menu),
      buttons,
    ),
    getChosen: () => [...chosen],
  };
}
