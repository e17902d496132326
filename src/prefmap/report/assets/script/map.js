// Drawing the data map. Rows that share a cell of the screen are drawn once, so that the cost of
// painting and of hovering depends on the size of the screen and not of the data.

const CELL = 2;
const PAD = { left: 54, right: 10, top: 10, bottom: 42 };
const SPARSE = 400; // Up to this many cells in use, there is room to show what each pile holds.
const CROWDED = 15000; // Past this many cells in use, cells are shaded in place of drawing dots.

const map = { canvas: $("map"), selected: null };

function startMap() {
  // Variances crowd near zero. On a square-root axis, distance is the spread of the scores.
  map.x = columns.get("variability").values.map(Math.sqrt);
  map.y = columns.get("quality").values;
  map.rows = allRows.filter((row) => Number.isFinite(map.x[row] + map.y[row]));
  map.home = [extent(map.x), extent(map.y)];
  map.view = map.home;
  $("colour").addEventListener("change", recolour);
  offerColours();
  recolour();
  new ResizeObserver(redrawMap).observe(map.canvas);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redrawMap);
  startGestures();
}

function extent(values) {
  let [low, high] = [Infinity, -Infinity];
  for (const row of map.rows) {
    low = Math.min(low, values[row]);
    high = Math.max(high, values[row]);
  }
  const margin = (high - low || 1) * 0.04;
  return [low - margin, high + margin];
}

function offerColours() {
  const chosen = $("colour").value || (columns.has("region") ? "region" : "quality");
  const names = [...columns.keys()].filter(
    (name) => name !== "place" && columns.get(name).levels?.length !== 0,
  );
  show(
    $("colour"),
    names.map((name) => new Option(titleOf(name), name, false, name === chosen)),
  );
}

function recolour() {
  map.colouring = colouring($("colour").value);
  show($("legend"), map.colouring.legend);
  show($("meaning"), meaningOf($("colour").value));
  redrawMap();
}

function redrawMap() {
  cancelAnimationFrame(map.frame);
  map.frame = requestAnimationFrame(drawMap);
}

// Positions are in pixels from the top left of the plot, inside the axes.
const toX = (x) => ((x - map.view[0][0]) / (map.view[0][1] - map.view[0][0])) * map.width;
const toY = (y) => ((map.view[1][1] - y) / (map.view[1][1] - map.view[1][0])) * map.height;
const inPlot = (x, y) => x >= 0 && y >= 0 && x < map.width && y < map.height;
const cellAt = (x, y) =>
  inPlot(x, y) ? Math.floor(y / CELL) * map.across + Math.floor(x / CELL) : -1;
const cellOf = (row) => cellAt(toX(map.x[row]), toY(map.y[row]));

function drawMap() {
  const { canvas } = map;
  map.width = Math.max(1, canvas.clientWidth - PAD.left - PAD.right);
  map.height = Math.max(1, canvas.clientHeight - PAD.top - PAD.bottom);
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.translate(PAD.left, PAD.top);
  const { color, fontFamily } = getComputedStyle(canvas);
  Object.assign(pen, { font: `12px ${fontFamily}`, fillStyle: color, strokeStyle: color });
  drawAxes(pen);
  pen.beginPath();
  pen.rect(0, 0, map.width, map.height);
  pen.clip();
  const cells = fillCells();
  (cells.length <= SPARSE ? drawPies : drawDots)(pen, cells);
  if (run.borders) drawBorders(pen);
}

// Counts the rows in each cell and picks one to stand for them. Returns the cells in use.
function fillCells() {
  map.across = Math.ceil(map.width / CELL);
  map.counts = new Uint32Array(map.across * Math.ceil(map.height / CELL));
  map.owners = new Uint32Array(map.counts.length);
  const claim = (row) => 2 * (map.selected?.[row] ?? 0) + (map.colouring.codes[row] > 0);
  const used = [];
  for (const row of map.rows) {
    const cell = cellOf(row);
    if (cell < 0) continue;
    const first = map.counts[cell]++ === 0;
    if (first) used.push(cell);
    if (first || claim(row) > claim(map.owners[cell])) map.owners[cell] = row;
  }
  return used;
}

const isFaded = (row) => map.selected !== null && !map.selected[row];

// Whole-number ratings put hundreds of rows, of more than one colour, on one point.
function drawPies(pen, cells) {
  const { codes, colours } = map.colouring;
  const slices = new Map(cells.map((cell) => [cell, new Uint32Array(2 * colours.length)]));
  for (const row of map.rows) {
    const counts = slices.get(cellOf(row));
    if (counts) counts[2 * codes[row] + isFaded(row)]++;
  }
  const largest = Math.max(16, ...cells.map((cell) => map.counts[cell]));
  for (const [cell, counts] of slices) {
    const [x, y] = [toX(map.x[map.owners[cell]]), toY(map.y[map.owners[cell]])];
    const radius = Math.max(4, 17 * Math.sqrt(map.counts[cell] / largest));
    let angle = -Math.PI / 2;
    counts.forEach((count, slice) => {
      pen.fillStyle = colours[slice >> 1];
      pen.globalAlpha = slice % 2 ? 0.12 : 0.8;
      pen.beginPath();
      pen.moveTo(x, y);
      pen.arc(x, y, radius, angle, (angle += (2 * Math.PI * count) / map.counts[cell]));
      pen.fill();
    });
  }
}

function drawDots(pen, cells) {
  const radius = Math.max(1.4, Math.min(4, map.width / 5 / Math.sqrt(cells.length)));
  const growth = 300 / cells.length;
  map.colouring.colours.forEach((colour, code) => {
    pen.fillStyle = colour;
    for (const cell of cells) {
      const row = map.owners[cell];
      if (map.colouring.codes[row] !== code) continue;
      const pile = Math.log(map.counts[cell]);
      const faded = isFaded(row);
      if (cells.length > CROWDED) {
        pen.globalAlpha = faded ? 0.12 : Math.min(1, 0.4 + 0.2 * pile);
        pen.fillRect((cell % map.across) * CELL, Math.floor(cell / map.across) * CELL, CELL, CELL);
      } else {
        pen.globalAlpha = faded ? 0.12 : 0.75;
        pen.beginPath();
        pen.arc(toX(map.x[row]), toY(map.y[row]), radius + growth * pile, 0, 2 * Math.PI);
        pen.fill();
      }
    }
  });
}

function drawLine(pen, alpha, x0, y0, x1, y1) {
  pen.save();
  pen.globalAlpha = alpha;
  pen.beginPath();
  pen.moveTo(x0, y0);
  pen.lineTo(x1, y1);
  pen.stroke();
  pen.restore();
}

function drawBorders(pen) {
  const [x, y] = [toX(Math.sqrt(run.borders.variability)), toY(run.borders.quality)];
  pen.setLineDash([5, 4]);
  drawLine(pen, 1, x, 0, x, map.height);
  drawLine(pen, 1, 0, y, x, y);
  const right = Math.min(x, map.width);
  nameRegion(pen, "high_avg", [0, right], y > 40 && 4);
  nameRegion(pen, "low_avg", [0, right], y < map.height - 40 && map.height - 34);
  nameRegion(pen, "high_var", [Math.max(x, 0), map.width], 4);
}

// At the right of its part of the plot, if enough of that is in view.
function nameRegion(pen, name, [left, right], top) {
  if (!top || right - left < 50) return;
  const { color, backgroundColor } = getComputedStyle(map.canvas.closest(".card"));
  Object.assign(pen, { globalAlpha: 1, textAlign: "right", textBaseline: "top", lineWidth: 4 });
  Object.assign(pen, { fillStyle: color, strokeStyle: backgroundColor, lineJoin: "round" });
  pen.setLineDash([]);
  const lines = [words(name), run.regions[name]];
  lines.forEach((text, line) => {
    if (pen.measureText(text).width > right - left - 8) return;
    pen.strokeText(text, right - 5, top + 15 * line);
    pen.fillText(text, right - 5, top + 15 * line);
  });
}

function ticks([low, high], pixels) {
  const rough = (high - low) / Math.max(3, pixels / 60);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((times) => times * power >= rough);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, n) => (first + n) * step);
}

function drawAxes(pen) {
  const label = (value) => String(Number(value.toPrecision(6))).replace("-", "−");
  Object.assign(pen, { textAlign: "right", textBaseline: "middle" });
  for (const y of ticks(map.view[1], map.height)) {
    drawLine(pen, 0.14, 0, toY(y), map.width, toY(y));
    pen.fillText(label(y), -7, toY(y), PAD.left - 22);
  }
  pen.textAlign = "center";
  for (const x of ticks(map.view[0], map.width).filter((root) => root >= 0)) {
    drawLine(pen, 0.14, toX(x), 0, toX(x), map.height);
    pen.fillText(label(x * x), toX(x), map.height + 12);
  }
  pen.fillText(
    "Variability (variance of scores, square-root scale)",
    map.width / 2,
    map.height + 33,
  );
  pen.rotate(-Math.PI / 2);
  pen.fillText("Quality (mean score)", -map.height / 2, 8 - PAD.left);
  pen.rotate(Math.PI / 2);
}
