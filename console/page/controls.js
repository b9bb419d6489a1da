// The left column: faults, load, protections and restarts.
import { act, canAct, group, isOver, piece } from "tipover/api.js";
import { html, prose } from "tipover/dom.js";
import { faultForm, field, form, input, select } from "tipover/forms.js";

/** @param {string} summary @param {HTMLElement} content */
const folded = (summary, content) =>
  canAct && html("details", {}, html("summary", {}, summary), content);

/** @returns {Piece} */
function faults() {
  const list = piece(
    html("ul", { class: "plain" }),
    (day) => day.levers.map((lever) => ({ ...lever, left: null, hit_count: null })),
    (levers) =>
      levers.map(({ name, does, lasts, is_on: isOn }) =>
        html(
          "li",
          { class: `lever ${isOn ? "on" : ""}` },
          html(
            "div",
            {},
            html("b", {}, name),
            " ",
            html("span", { class: "left" }),
            html("p", { class: "quiet" }, prose(does), lasts && `, for ${lasts}`),
          ),
          html(
            "button",
            {
              id: `fault-${name}`,
              "aria-label": `${isOn ? "Lift" : "Start"} ${name}`,
              onclick: () => act({ do: isOn ? "lift" : "start", fault: name }),
            },
            isOn ? "Lift" : "Start",
          ),
        ),
      ),
  );
  // The countdown changes in place, because a button that is replaced while pressed loses its click.
  const update = (/** @type {Day} */ day, /** @type {State} */ state) => {
    list.update(day, state);
    list.element.querySelectorAll(".left").forEach((label, index) => {
      const { is_on: isOn, left, hit_count: hitCount } = day.levers[index];
      const labels = [
        isOn && "ON",
        isOn && left != null && `${left}s left`,
        hitCount === 0 && "no hits",
      ];
      label.textContent = labels.filter(Boolean).join(", ");
    });
  };
  return { element: list.element, update };
}

/** @param {Day["loads"][number]} load @param {number} index @returns {Piece} */
function dial({ name, is_users: isUsers, usual }, index) {
  const box = input("amount");
  const slider = html("input", {
    type: "range",
    min: 1,
    max: Math.max(10, Math.ceil(3 * usual)),
    "aria-label": `${name}, as a slider`,
  });
  // While someone types or drags, the controls keep their input. At any other time they show the amount in force.
  let isEditing = false;
  let current = usual;
  const showAmount = () => {
    if (isEditing) return;
    slider.max = String(Math.max(10, Math.ceil(Math.max(3 * usual, current))));
    slider.value = box.value = String(Number(current.toPrecision(6)));
  };
  box.addEventListener("input", () => (isEditing = true));
  box.addEventListener("blur", () => isEditing && element.requestSubmit());
  slider.addEventListener("input", () => {
    isEditing = true;
    box.value = slider.value;
  });
  slider.addEventListener("change", () => element.requestSubmit());
  const onSettled = () => {
    isEditing = false;
    showAmount();
  };
  const back = html(
    "button",
    {
      type: "button",
      "aria-label": `Put ${name} back`,
      title: "Put it back",
      onclick: () => act({ do: "load", name }),
    },
    "↺",
  );
  const element = form(
    ({ amount }) => ({ do: "load", name, amount }),
    [
      field(`${name}, ${isUsers ? "users" : "per second"}`, box),
      html("div", { class: "row" }, slider, back),
    ],
    { otherwise: "amount", onSettled },
  );
  element.className = "dial";
  const update = (/** @type {Day} */ day) => {
    if (current === day.loads[index].amount && box.value) return;
    current = day.loads[index].amount;
    showAmount();
  };
  return { element, update };
}

/** @param {boolean} areRemovals */
const switches = (areRemovals) =>
  piece(
    html("ul", { class: "plain" }),
    (day) => day.switches.filter((each) => each.is_removal === areRemovals),
    (all) =>
      all.map(({ name, label, detail, is_active: isActive, is_in_force: isInForce }) => {
        const isDone = isInForce && (isActive || areRemovals);
        const isOn = isDone !== areRemovals;
        const isOverridden = isActive !== isDone;
        const button = html(
          "button",
          {
            id: `switch-${name}`,
            class: "switch",
            role: "switch",
            "aria-checked": String(isOn),
            title: detail,
            onclick: () => act({ do: "switch", name, on: !isDone }),
          },
          html("i", { "aria-hidden": "true" }, isOn ? "on" : "off"),
          html(
            "span",
            {},
            prose(label),
            isOverridden && html("b", { class: "unsure" }, " overridden by another change"),
          ),
        );
        return html("li", {}, button, isOn && detail && html("pre", {}, detail));
      }),
  );

/** @param {Day} day @returns {Piece} */
export function controls(day) {
  const has = (/** @type {boolean} */ areRemovals) =>
    day.switches.some((each) => each.is_removal === areRemovals);
  const change = form(
    (values) => ({ do: "set", ...values }),
    [field("Setting", input("change", "service.NAME.workers=96")), html("button", {}, "Change it")],
    { otherwise: "change" },
  );
  const restart = form(
    (values) => ({ do: "restart", ...values }),
    [field("Service", select("service", day.services)), html("button", {}, "Restart it")],
    { otherwise: "service" },
  );
  const fieldset = html("fieldset", { class: "card controls", "aria-label": "Controls" });
  const all = group(
    fieldset,
    html("h2", {}, "Faults"),
    faults(),
    folded("Add a fault", faultForm(day)),
    day.loads.length > 0 && html("h2", {}, "Load"),
    ...day.loads.map(dial),
    has(false) && html("h2", {}, "Changes to try"),
    switches(false),
    has(true) && html("h2", {}, "Protections in place"),
    switches(true),
    folded("Change a setting", change),
    day.services.length > 0 && folded("Restart a service", restart),
  );
  return {
    element: fieldset,
    update(day, state) {
      fieldset.disabled =
        !canAct ||
        isOver(day) ||
        day.phase === "starting" ||
        state.lesson?.prediction === null ||
        state.connection === "closed" ||
        state.connection === "expired";
      all.update(day, state);
    },
  };
}
