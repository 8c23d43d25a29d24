// Numbers and times as text.

export const number = (value) => value.toLocaleString("en");

export const count = (value, one, many = `${one}s`) =>
  `${number(value)} ${value === 1 ? one : many}`;

export const people = (value) => count(value, "person", "people");

export const percent = (share, digits = 0) => `${(100 * share).toFixed(digits)}%`;

/** Never rounded to certainty, which no calibration can give. */
export function probability(share) {
  if (share > 0.99) return ">99%";
  return share < 0.01 ? "<1%" : percent(share);
}

export const moment = (iso) =>
  new Date(iso).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export const identity = (image) => image.identity ?? "Unlabelled";

export const camera = (image) => (image.camera === null ? "No camera" : `Camera ${image.camera}`);
