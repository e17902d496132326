// From a column to a colour for each row, with its legend.

// Okabe and Ito's colours, and a blue to orange ramp: both hold up under colour blindness.
const LEVEL_COLOURS = ["#1a80c4", "#009e73", "#d55e00", "#cc79a7", "#e69f00", "#56b4e9"];
const RAMP = ["#1a6fb5", "#4b93cf", "#86b4d9", "#c2bdb0", "#eab060", "#e5852b", "#cc4e00"];
const GREY = "#8d9299";
const REGIONS = ["high_avg", "high_var", "low_avg"];

// `codes[row]` is an index into `colours`. Code 0 is grey, for a row with no colour of its own.
function colouring(name) {
  const column = columns.get(name);
  return column.levels ? byLevel(name, column) : byNumber(column);
}

function byLevel(name, { values, levels, title }) {
  const counts = levels.map(() => 0);
  for (const value of values) if (value >= 0) counts[value]++;
  const commonest = [...levels.keys()].sort((a, b) => counts[b] - counts[a]);
  const named = name === "region" ? REGIONS : commonest.map((at) => levels[at]);
  const shown = named.slice(0, LEVEL_COLOURS.length);
  const codeOfLevel = levels.map((level) => shown.indexOf(level) + 1);
  const codes = Uint8Array.from(values, (value) => codeOfLevel[value] ?? 0);
  const colours = [GREY, ...LEVEL_COLOURS];
  const labels = [levels.length > shown.length ? "other" : "none", ...shown];
  const keys = labels.map((label, code) => {
    const rows = map.rows.filter((row) => codes[row] === code);
    const swatch = html("span", { class: "swatch", style: `background: ${colours[code]}` });
    const text = html("bdi", {}, (title ? label : words(label)).slice(0, 40));
    const attributes = {
      class: "quiet",
      title: "Select these rows",
      click: () => selectRows(rows),
    };
    return (
      rows.length &&
      html("button", attributes, swatch, text, html("small", {}, counted(rows.length, "row")))
    );
  });
  return { codes, colours, legend: [...keys.slice(1), keys[0]] };
}

// The ramp spans the 1st to the 99th percentile, so that one outlier can't flatten it.
function byNumber({ values }) {
  const sorted = values.filter(Number.isFinite).sort();
  const trimmed = Math.floor(sorted.length / 100);
  const [low, high] = [sorted[trimmed], sorted.at(-1 - trimmed)];
  const step = (value) => Math.floor(((value - low) / (high - low || 1)) * RAMP.length);
  const codes = Uint8Array.from(
    values,
    (value) => 1 + Math.max(0, Math.min(RAMP.length - 1, step(value))),
  );
  const ramp = html("span", {
    class: "ramp",
    style: `background: linear-gradient(to right, ${RAMP})`,
  });
  return { codes, colours: [GREY, ...RAMP], legend: [decimal(low), ramp, decimal(high)] };
}
