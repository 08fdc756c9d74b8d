// Numbers and times in words. A value that is not known is an empty string.

const WHOLE = new Intl.NumberFormat("en");
const SHORT = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
const DAY_AND_TIME = { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
const THIS_YEAR = new Intl.DateTimeFormat("en", DAY_AND_TIME);
const ANY_YEAR = new Intl.DateTimeFormat("en", { dateStyle: "medium" });

const isKnown = (value) => typeof value === "number";

export const number = (value) => (isKnown(value) ? WHOLE.format(value) : "");

export const tokens = (value) => (value >= 100_000 ? SHORT.format(value) : number(value));

export const counted = (count, noun, plural = `${noun}s`) => `${number(count)} ${count === 1 ? noun : plural}`;

export function duration(microseconds) {
  if (!isKnown(microseconds)) return "";
  const seconds = microseconds / 1e6;
  if (seconds < 0.00995) return `${+(seconds * 1000).toFixed(1)} ms`;
  if (seconds < 0.9995) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 59.95) return `${seconds.toFixed(seconds < 9.995 ? 2 : 1)} s`;
  const whole = Math.round(seconds);
  if (whole < 3600) return `${Math.floor(whole / 60)}m ${whole % 60}s`;
  return `${Math.floor(whole / 3600)}h ${Math.floor((whole % 3600) / 60)}m`;
}

export function cost(dollars) {
  if (!isKnown(dollars)) return "";
  if (dollars > 0 && dollars < 0.0001) return "<$0.0001";
  return `$${dollars.toFixed(dollars >= 1 ? 2 : 4)}`;
}

export function size(bytes) {
  if (bytes < 1024) return `${bytes} B`;
  return bytes < 1 << 20 ? `${(bytes / 1024).toFixed(1)} KiB` : `${(bytes / (1 << 20)).toFixed(1)} MiB`;
}

export function moment(text) {
  const date = new Date(text);
  if (Number.isNaN(date.getTime())) return "";
  return (date.getFullYear() === new Date().getFullYear() ? THIS_YEAR : ANY_YEAR).format(date);
}
