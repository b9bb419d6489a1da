// Sends commands, and holds what every part of the page needs.
import { post } from "tipover/connection.js";
import { html, prose } from "tipover/dom.js";

/** @type {Setup} */
export const setup = JSON.parse(document.getElementById("data")?.textContent ?? "");
export const canAct = setup.role === "control";
export const alertBar = html("p", { class: "alert", role: "alert", hidden: true });

let alertTimer = 0;

/** @param {string} text @param {number} [milliseconds] */
function say(text, milliseconds) {
  clearTimeout(alertTimer);
  alertBar.replaceChildren(...prose(text));
  alertBar.hidden = !text;
  if (milliseconds) alertTimer = setTimeout(() => say(""), milliseconds);
}

/** Sends a command, and gives any objection to it. @param {object} command */
export const order = (command) => post("/do", { who: localStorage.getItem("who") ?? "", command });

/** @param {Promise<Objection | null>} sent */
async function complain(sent) {
  const objection = await sent;
  if (objection) say(`That was not done: ${objection.message}.`, 15_000);
  return objection;
}

/** @param {object} command */
export const act = (command) => complain(order(command));
/** @param {object} wish */
export const open = (wish) => complain(post("/open", wish));
/** @param {number} choice */
export const predict = (choice) => complain(post("/predict", choice));

/**
 * An element that is built again only when its data changes, and then keeps the keyboard's place.
 * @template T
 * @param {HTMLElement} element
 * @param {(day: Day, state: State) => T} pick
 * @param {(data: T) => (Node | string | null | undefined | false)[]} build
 * @returns {Piece}
 */
export function piece(element, pick, build) {
  let shown = "";
  const update = (/** @type {Day} */ day, /** @type {State} */ state) => {
    const data = pick(day, state);
    if (shown === (shown = JSON.stringify(data))) return;
    const focused = element.contains(document.activeElement) && document.activeElement?.id;
    element.replaceChildren(...html("div", {}, build(data)).childNodes);
    // If that control is gone, the focus stays in this part of the page.
    if (focused)
      (document.getElementById(focused) ?? element.querySelector("button") ?? element).focus({
        preventScroll: true,
      });
  };
  return { element, update };
}

/** @param {HTMLElement} element @param {(Piece | Node | false)[]} parts @returns {Piece} */
export function group(element, ...parts) {
  const pieces = parts.flatMap((part) => (part && "update" in part ? [part] : []));
  element.append(
    ...parts.flatMap((part) => (part ? ["update" in part ? part.element : part] : [])),
  );
  return { element, update: (day, state) => pieces.forEach((each) => each.update(day, state)) };
}

/** @param {Day} day */
export const isOver = (day) => ["ending", "ended", "abandoned"].includes(day.phase);
