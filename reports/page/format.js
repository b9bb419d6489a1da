// Figures as people read them.

const threeDigits = new Intl.NumberFormat("en", {
  maximumSignificantDigits: 3,
  notation: "compact",
});

/** @param {number} value */
export const number = (value) =>
  Math.abs(value) >= 100 && Math.abs(value) < 1e4
    ? Math.round(value).toLocaleString("en")
    : threeDigits.format(value);

/** @param {number} value */
export const rate = (value) => `${number(value)}/s`;

/** @param {number} value */
export const share = (value) =>
  `${value > 0.99 && value < 1 ? (Math.floor(value * 1000) / 10).toString() : Math.round(value * 100)}%`;

/** @param {number} value */
export const seconds = (value) =>
  value > 0 && value < 1 ? `${number(value * 1000)}ms` : `${number(value)}s`;

/** A time in a run, as 1:05 or 2:01:05. @param {number} value */
export function clock(value) {
  const [hours, minutes, rest] = [value / 3600, (value / 60) % 60, value % 60].map(Math.floor);
  const two = (/** @type {number} */ part) => String(part).padStart(2, "0");
  return hours ? `${hours}:${two(minutes)}:${two(rest)}` : `${minutes}:${two(rest)}`;
}

/** @param {string} name @param {number} most */
export const shorten = (name, most) => (name.length > most ? `${name.slice(0, most - 1)}…` : name);
