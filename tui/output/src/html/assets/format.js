// Numbers and colours, as the terminal viewer shows them. Each function for numbers is the twin of one
// in phasetop-text's units.rs, and the page's checks compare the two.

const SECOND = 1e9;
const TIME_UNITS = ["ns", "µs", "ms", "s"];
const PHASE_COLOURS = [
  "#6db3f8", "#f8ab5c", "#6fcf97", "#e29be2", "#e5c65a", "#62cdd0",
  "#ef8f8f", "#ad9bf5", "#aecb62", "#d695b3", "#93b2d0", "#cfae8b",
];
const FUNCTION_COLOUR = "#c3c9d4";

/** `index` is a phase's rank by self time, or null for a function. */
function colourOf(index) {
  return index === null ? FUNCTION_COLOUR : PHASE_COLOURS[index % PHASE_COLOURS.length];
}

const quotient = (whole, by) => (whole - (whole % by)) / by;
const twoDigits = (number) => String(number).padStart(2, "0");
const log10 = (number) => String(Math.max(1, Math.floor(number))).length - 1;

/** As `toFixed`, but a value that is exactly halfway goes to the even digit, as it does in Rust. */
function rounded(value, decimals) {
  const isHalfway = Math.abs(value * 2 ** (decimals + 1)) % 2 === 1;
  const scale = 10 ** decimals;
  return (isHalfway ? (2 * Math.round((value * scale) / 2)) / scale : value).toFixed(decimals);
}

function threeDigits(value, step, units) {
  let unit = 0;
  for (; value >= 999.5 && unit + 1 < units.length; unit++) value /= step;
  return `${rounded(value, unit === 0 ? 0 : (value < 99.95) + (value < 9.995))} ${units[unit]}`;
}

function formatDuration(ns) {
  ns = Math.floor(ns);
  const seconds = quotient(ns, SECOND);
  if (ns === 0) return "0";
  if (seconds < 100) return threeDigits(ns, 1000, TIME_UNITS);
  if (seconds < 3600) return `${quotient(seconds, 60)}m${twoDigits(seconds % 60)}s`;
  return `${quotient(seconds, 3600)}h${twoDigits(quotient(seconds, 60) % 60)}m`;
}

/** A moment of the run, with enough decimals to tell it from one that is `step` later. */
function formatMoment(ns, step) {
  ns = Math.floor(ns);
  const seconds = quotient(ns, SECOND);
  // What is left after whole units of 10^power ns, as the digits behind a decimal point.
  const fraction = (power) => {
    const digits = power - log10(step);
    return digits > 0 ? `.${String(ns % 10 ** power).padStart(power, "0").slice(0, digits)}` : "";
  };
  if (ns === 0) return "0";
  if (seconds < 100) {
    const unit = Math.min(3, quotient(log10(ns), 3));
    return `${quotient(ns, 1000 ** unit)}${fraction(3 * unit)} ${TIME_UNITS[unit]}`;
  }
  const end = `${twoDigits(seconds % 60)}${fraction(9)}s`;
  if (seconds < 3600) return `${quotient(seconds, 60)}m${end}`;
  return formatDuration(ns) + (step >= 60 * SECOND ? "" : end);
}

function formatBytes(size) {
  return threeDigits(size, 1024, ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"]);
}

function formatLevel(level) {
  const size = Math.abs(level);
  if (size >= 1e15 || (0 < size && size < 0.01)) return level.toExponential(2).replace("+", "");
  if (!Number.isInteger(size) && size < 100) return rounded(level, 2);
  return (level < 0 ? "-" : "") + Math.round(size).toLocaleString("en");
}
