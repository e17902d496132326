// Using the map: hover, click, lasso, zoom and pan, by pointer, by touch or by keyboard.

const REACH = 8; // How many cells away a pointer still finds a row.
const ZOOM = 1.5;
const fingers = new Map(); // Where each pointer that is down now stands.

function startGestures() {
  const { canvas } = map;
  canvas.addEventListener("pointerdown", (event) => {
    if (event.button) return;
    canvas.setPointerCapture(event.pointerId);
    fingers.set(event.pointerId, pointer(event));
    endDrag();
    if (fingers.size === 1)
      map.drag = { path: [pointer(event)], pans: event.shiftKey || $("pan").checked };
  });
  canvas.addEventListener("pointermove", (event) => {
    if (fingers.size === 2 && fingers.has(event.pointerId)) return pinch(event);
    if (fingers.has(event.pointerId)) fingers.set(event.pointerId, pointer(event));
    (map.drag ? drag : hover)(pointer(event));
  });
  for (const [name, end] of Object.entries({ pointerup: release, pointercancel: endDrag }))
    canvas.addEventListener(name, (event) => {
      fingers.delete(event.pointerId);
      end();
    });
  canvas.addEventListener("pointerleave", () => ($("tip").hidden = true));
  canvas.addEventListener("wheel", (event) => {
    // The wheel scrolls the page until the map has been clicked. A pinch arrives with Ctrl.
    if (!event.ctrlKey && !event.metaKey && document.activeElement !== canvas) return;
    event.preventDefault();
    zoom(1.15 ** -Math.sign(event.deltaY), pointer(event));
  });
  const resetView = () => setView(map.home);
  const keys = {
    "+": () => zoom(ZOOM),
    "=": () => zoom(ZOOM),
    "-": () => zoom(1 / ZOOM),
    0: resetView,
    ArrowLeft: () => pan(60, 0),
    ArrowRight: () => pan(-60, 0),
    ArrowUp: () => pan(0, 60),
    ArrowDown: () => pan(0, -60),
    Enter: () => selectRows(map.rows.filter((row) => cellOf(row) >= 0)),
    Escape: () => selectRows(null),
  };
  canvas.addEventListener("keydown", (event) => {
    if (!keys[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    keys[event.key]();
  });
  $("zoom-in").addEventListener("click", keys["+"]);
  $("zoom-out").addEventListener("click", keys["-"]);
  $("zoom-reset").addEventListener("click", resetView);
}

const pointer = (event) => [event.offsetX - PAD.left, event.offsetY - PAD.top];

function setView(view) {
  map.view = view;
  $("tip").hidden = true;
  redrawMap();
}

function zoom(factor, [x, y] = [map.width / 2, map.height / 2]) {
  const span = ([low, high]) => high - low;
  const magnified = (factor * span(map.home[0])) / span(map.view[0]);
  if (magnified > 1000) return;
  if (magnified < 1) return setView(map.home);
  const shares = [x / map.width, 1 - y / map.height];
  const zoomed = (range, axis) => {
    const fixed = range[0] + shares[axis] * span(range);
    return range.map((end) => fixed + (end - fixed) / factor);
  };
  setView(map.view.map(zoomed));
}

function pan(right, down) {
  const shares = [-right / map.width, down / map.height];
  setView(
    map.view.map(([low, high], axis) =>
      [low, high].map((end) => end + shares[axis] * (high - low)),
    ),
  );
}

function pinch(event) {
  const measure = () => {
    const [[x0, y0], [x1, y1]] = fingers.values();
    return { middle: [(x0 + x1) / 2, (y0 + y1) / 2], gap: Math.hypot(x1 - x0, y1 - y0) || 1 };
  };
  const before = measure();
  fingers.set(event.pointerId, pointer(event));
  const { middle, gap } = measure();
  pan(middle[0] - before.middle[0], middle[1] - before.middle[1]);
  zoom(gap / before.gap, middle);
}

function drag(point) {
  const { path, pans } = map.drag;
  const [x, y] = path.at(-1);
  if (Math.hypot(point[0] - x, point[1] - y) < 4) return;
  path.push(point);
  $("tip").hidden = true;
  if (pans) pan(point[0] - x, point[1] - y);
  else
    $("lasso").setAttribute(
      "points",
      path.map(([px, py]) => [px + PAD.left, py + PAD.top]).join(" "),
    );
}

function endDrag() {
  map.drag = null;
  $("lasso").removeAttribute("points");
}

function release() {
  if (!map.drag) return;
  const { path, pans } = map.drag;
  endDrag();
  if (path.length === 1) return pick(nearestCell(path[0]));
  if (!pans && path.length > 2) selectRows(rowsInside(path));
}

function pick(cell) {
  if (cell < 0) selectRows(null);
  else if (map.counts[cell] === 1) openRow(map.owners[cell]);
  else selectRows(map.rows.filter((row) => cellOf(row) === cell));
}

// Paints the lasso and looks each row up in the paint: one test a row, however long the path.
function rowsInside(path) {
  const pen = new OffscreenCanvas(map.width, map.height).getContext("2d");
  for (const point of path) pen.lineTo(...point);
  pen.fill();
  const { data, width } = pen.getImageData(0, 0, map.width, map.height);
  return map.rows.filter((row) => {
    const [x, y] = [Math.floor(toX(map.x[row])), Math.floor(toY(map.y[row]))];
    return inPlot(x, y) && data[4 * (y * width + x) + 3] > 127;
  });
}

function nearestCell([x, y]) {
  let [nearest, least] = [-1, Infinity];
  for (let down = -REACH; down <= REACH; down++) {
    for (let right = -REACH; right <= REACH; right++) {
      const cell = cellAt(x + right * CELL, y + down * CELL);
      const distance = Math.hypot(right, down);
      if (map.counts?.[cell] && distance < least) [nearest, least] = [cell, distance];
    }
  }
  return nearest;
}

async function hover([x, y]) {
  const [tip, cell] = [$("tip"), nearestCell([x, y])];
  tip.hidden = cell < 0;
  if (cell < 0) return;
  const [row, others] = [map.owners[cell], map.counts[cell] - 1];
  map.hovered = row;
  if (run.served && !details.has(row)) {
    await new Promise((rested) => setTimeout(rested, 60));
    if (map.hovered === row) await loadDetails([row]);
    if (map.hovered !== row) return;
  }
  const names = [...new Set(["quality", "variability", $("colour").value])];
  show(
    tip,
    html("strong", {}, `Row ${row}`, others && ` and ${whole(others)} more here`),
    html("p", { class: "clamped", dir: "auto" }, excerpt(row)),
    html("small", {}, names.map((name) => `${titleOf(name)} ${valueText(name, row)}`).join(" · ")),
  );
  const room = map.canvas.clientWidth - tip.offsetWidth;
  tip.style.left = `${Math.max(0, Math.min(room, x + PAD.left - tip.offsetWidth / 2))}px`;
  tip.style.top = `${y + PAD.top + (y > map.height / 2 ? -tip.offsetHeight - 14 : 18)}px`;
}

// `rows` become the selection that filters the table. null clears it.
function selectRows(rows) {
  if (!rows && !map.selected) return;
  map.selected = rows && new Uint8Array(run.rows);
  for (const row of rows ?? []) map.selected[row] = 1;
  $("selection").hidden = !rows;
  $("selection").textContent = rows ? `${whole(rows.length)} selected on the map ×` : "";
  redrawMap();
  goTo({ scope: rows ? "all" : null });
}
