// Numbers, sizes and times as people read them.

const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const rough = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });

/** @param {number} number as in 1,234,567 */
export function count(number) {
  return whole.format(number);
}

/** @param {number} number as in 0.5, 12 or 1.23M */
export function compact(number) {
  return number < 10 ? rough.format(number) : short.format(Math.round(number));
}

/**
 * @param {number} number
 * @param {string} noun takes an s.
 */
export function plural(number, noun) {
  return `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
}

/** @param {number} size as in 1.5 MiB */
export function bytes(size) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(Math.abs(size), 1)) / 10), units.length - 1);
  return `${(power === 0 ? whole : rough).format(size / 1024 ** power)} ${units[power]}`;
}

/** @param {number} milliseconds as in 12 ms, 1.5 s or 3 h */
export function duration(milliseconds) {
  /** @type {[unit: string, size: number, from: number][]} */
  const units = [["days", 86_400_000, 2], ["h", 3_600_000, 2], ["min", 60_000, 2], ["s", 1000, 1]];
  const [unit, size] = units.find(([, size, from]) => milliseconds >= size * from) ?? ["ms", 1];
  return `${compact(milliseconds / size)} ${unit}`;
}

/**
 * @param {string} time
 * @param {string} now is the worker's time, since the browser's clock may differ.
 */
export function ago(time, now) {
  const elapsed = Date.parse(now) - Date.parse(time);
  const unit = elapsed < 120_000 ? 1000 : 60_000;
  return elapsed < 2000 ? "just now" : `${duration(Math.floor(elapsed / unit) * unit)} ago`;
}

/** @param {string | number} time as in 14:05:09, in the browser's zone */
export function clock(time) {
  return new Date(time).toLocaleTimeString("en-GB");
}
