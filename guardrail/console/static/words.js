// Numbers, times and names as people read them.

export const number = (value) => value.toLocaleString("en");
export const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const spaced = (name) => name.replaceAll("_", " ");
export const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}.`;
export const moment = (at) => new Date(at).toLocaleString("sv-SE");

/** A rare error never looks like none. */
export function percent(share) {
  const digits = share > 0.99 ? 4 : share >= 0.1 ? 3 : 2;
  return `${(share * 100).toLocaleString("en", { maximumSignificantDigits: digits })}%`;
}

export function age(at, now) {
  const minutes = Math.floor((now - at) / 60_000);
  if (minutes < 1) return "now";
  if (minutes < 60) return `${minutes} min`;
  return minutes < 48 * 60 ? `${Math.floor(minutes / 60)} h` : `${Math.floor(minutes / 1440)} d`;
}
