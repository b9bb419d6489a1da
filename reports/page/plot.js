// Axes and lines, which every chart shares.
import { html, svg } from "tipover/dom.js";

/** @typedef {{ min: number, max: number, format: (value: number) => string, ticks?: number[], log?: boolean, title?: string }} Axis */

/** A round step that cuts a span into no more than so many parts. @param {number} span @param {number} parts */
export function roundStep(span, parts) {
  const unit = 10 ** Math.floor(Math.log10(span / parts));
  return unit * ([1, 2, 5].find((factor) => span / (unit * factor) <= parts) ?? 10);
}

/** @param {number} min @param {number} max @param {number} step */
export function ticksOf(min, max, step) {
  const first = Math.ceil(min / step);
  return Array.from(
    { length: Math.floor(max / step + 1e-9) - first + 1 },
    (_, index) => (first + index) * step,
  );
}

/**
 * An empty chart, and the functions that place values on it.
 * @param {string} label @param {number} width @param {number} height @param {Axis} across @param {Axis} up
 */
export function plot(label, width, height, across, up) {
  const box = {
    left: 54,
    right: width - 14,
    top: up.title ? 24 : 8,
    bottom: height - (across.title ? 38 : 19),
  };
  const scale = (
    /** @type {Axis} */ axis,
    /** @type {number} */ from,
    /** @type {number} */ to,
  ) => {
    const bend = axis.log ? Math.log1p : Number;
    const [low, span] = [bend(axis.min), bend(axis.max) - bend(axis.min) || 1];
    return (/** @type {number} */ value) =>
      Math.round((from + ((bend(value) - low) / span) * (to - from)) * 10) / 10;
  };
  const [x, y] = [scale(across, box.left, box.right), scale(up, box.bottom, box.top)];
  const ticks = (/** @type {Axis} */ axis, /** @type {number} */ parts) =>
    axis.ticks ??
    ticksOf(axis.min, axis.max, roundStep(axis.max - axis.min || 1, Math.max(3, parts)));
  const root = svg(
    "svg",
    {
      width,
      height,
      viewBox: `0 0 ${width} ${height}`,
      role: "img",
      "aria-label": label,
      class: "plot",
    },
    ticks(up, height / 45).flatMap((value) => [
      svg("path", { d: `M${box.left} ${y(value)}H${box.right}`, class: "grid" }),
      svg("text", { x: box.left - 6, y: y(value) + 4, "text-anchor": "end" }, up.format(value)),
    ]),
    ticks(across, width / 80).map((value) =>
      svg(
        "text",
        { x: x(value), y: box.bottom + 15, "text-anchor": "middle" },
        across.format(value),
      ),
    ),
    across.title &&
      svg("text", { x: box.right, y: height - 4, "text-anchor": "end" }, across.title),
    up.title && svg("text", { x: 4, y: 12 }, up.title),
  );
  return { root, box, x, y };
}

/** A path through points, broken where there is none. @param {([number, number] | null)[]} points */
export const through = (points) =>
  points
    .map((point, index) => (point ? `${points[index - 1] ? "L" : "M"}${point}h0` : ""))
    .join("");

/** A legend's entry, with a sample of the line or area that has these classes. @param {string} classes @param {(Node | string)[]} words */
export function legendEntry(classes, ...words) {
  const d = /area|span/.test(classes) ? "M0 0H24V12H0Z" : "M0 6H24";
  return html(
    "li",
    {},
    svg(
      "svg",
      { width: 24, height: 12, "aria-hidden": "true" },
      svg("path", { d, class: classes }),
    ),
    words,
  );
}
