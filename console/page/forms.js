// Forms that explain a bad value beside its field.
import { order, setup } from "tipover/api.js";
import { html, prose } from "tipover/dom.js";

let fields = 0;

/** A labelled control, with a place for what is wrong with it. @param {string} label @param {HTMLElement} control */
export function field(label, control) {
  const mistake = html("span", { class: "mistake", id: `mistake-${++fields}`, role: "alert" });
  control.setAttribute("aria-describedby", mistake.id);
  return html(
    "div",
    { class: "field" },
    html("label", {}, html("span", {}, label), control),
    mistake,
  );
}

/**
 * @param {(values: Record<string, string>) => object} command
 * @param {HTMLElement[]} children
 * @param {{ otherwise: string, onDone?: () => void, onSettled?: () => void }} options `otherwise` is the field that takes any other objection.
 */
export function form(command, children, { otherwise, onDone, onSettled }) {
  const element = html("form", {}, children);
  let isPending = false;
  element.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (isPending) return;
    isPending = true;
    const objection = await order(
      command(
        Object.fromEntries(
          [...new FormData(element)].map(([name, value]) => [name, String(value)]),
        ),
      ),
    );
    isPending = false;
    onSettled?.();
    const controls = [...element.querySelectorAll("[name]")];
    const named = (/** @type {string | undefined} */ name) =>
      controls.find(
        (control) => control.getAttribute("name") === name && !control.closest("[hidden]"),
      );
    const culprit =
      objection && (named(objection.field) ?? named(otherwise) ?? named("effect") ?? controls[0]);
    for (const control of controls) {
      control.setAttribute("aria-invalid", String(control === culprit));
      control
        .closest(".field")
        ?.querySelector(".mistake")
        ?.replaceChildren(...prose(control === culprit ? (objection?.message ?? "") : ""));
    }
    if (culprit instanceof HTMLElement) culprit.focus();
    else onDone?.();
  });
  return element;
}

/** @param {string} name @param {string[]} choices */
export const select = (name, choices) =>
  html(
    "select",
    { name },
    choices.map((choice) => html("option", {}, choice)),
  );

/** @param {string} name @param {string} [placeholder] */
export const input = (name, placeholder) =>
  html("input", { name, placeholder, autocomplete: "off" });

/** @type {Record<string, string | undefined>} */
const EXAMPLES = {
  latency: "500ms",
  slowdown: "10",
  error: "503",
  surge: "3",
  burst: "1000",
  retry_storm: "{ attempts = 5 }",
  flush: "100%",
};

/** @param {Day} day */
export function faultForm(day) {
  const effects = setup.effects.filter((effect) => day.is_live || !effect.about.startsWith("Live"));
  const [effect, value, about] = [
    select(
      "effect",
      effects.map(({ key }) => key),
    ),
    input("value"),
    html("p", { class: "quiet" }),
  ];
  const valueField = field("Value", value);
  const explain = () => {
    const chosen = effects[effect.selectedIndex];
    [valueField.hidden, value.placeholder] = [chosen.is_flag, EXAMPLES[chosen.key] ?? "1000"];
    about.replaceChildren(...prose(chosen.about));
  };
  effect.addEventListener("change", explain);
  explain();
  const command = (/** @type {Record<string, string>} */ { name, effect, value, ...keys }) => ({
    do: "add",
    name,
    keys: { ...keys, [effect]: valueField.hidden ? "true" : value },
  });
  const children = [
    field(
      "On",
      select(
        "on",
        [...day.sites].sort(
          (a, b) => Number(day.services.includes(b)) - Number(day.services.includes(a)),
        ),
      ),
    ),
    field("Effect", effect),
    about,
    valueField,
    field("For", input("for", day.is_live ? "60s" : "until lifted")),
    field("Share", input("share", "100%")),
    field("Name", input("name", "optional")),
    html("button", {}, "Start it"),
  ];
  return form(command, children, { otherwise: "value" });
}
