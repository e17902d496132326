// Deciding rows. The page shows a decision only once the server says that it is on disk.

const OFFERED = 100; // Rows that the server may choose the next from.

// `made` lists this tab's decisions, for undoing. `waiting` are the presses not yet carried out.
const review = { made: [], waiting: [], skipped: new Set(), stays: false, said: "" };

async function startReview() {
  await joinTeam();
  // The second click of a double click would land on the next row.
  const onClick = (id, work) =>
    $(id).addEventListener("click", (event) => event.detail < 2 && work());
  for (const action of ["keep", "drop", "flip"]) onClick(action, () => decide(action));
  $("relabel").addEventListener("click", (event) => event.detail > 1 && event.preventDefault());
  $("relabel-form").addEventListener("submit", (event) => {
    event.preventDefault();
    relabel();
  });
  onClick("skip", () => press("skip", (row) => review.skipped.add(row)));
  onClick("undo", () => press("undo", undo));
  onClick("start", async () => {
    review.skipped.clear();
    const { row } = await call("next", { rows: undecided(table.rows) });
    if (row !== null) await openRow(row);
    else alertUser("Every row of this list is decided, or is with another reviewer.");
  });
}

function undecided(rows) {
  const found = [];
  for (const row of rows) {
    if (canBeDecided(row) && !isDecided(row) && !review.skipped.has(row)) found.push(row);
    if (found.length === OFFERED) break;
  }
  return found;
}

// A press is about the row on screen, however slow the server is. The page moves on after the last.
async function press(name, work) {
  const [{ row }, last] = [opened, review.waiting.at(-1)];
  if (last?.name === name && last.row === row) return;
  if (review.waiting.push({ name, row, work }) > 1) return;
  try {
    for (; review.waiting.length; review.waiting.shift()) {
      const next = review.waiting[0];
      Object.assign(review, { stays: false, said: "" });
      await next.work(next.row);
      alertUser("");
      if (review.waiting.length === 1 && !review.stays) await advance(next.row);
    }
  } finally {
    review.waiting = [];
    $("saved").textContent = review.said; // Only now is a key press about the next row.
  }
}

// To the next row that nobody has decided or has open, unless one has moved up ahead of it.
async function advance(from) {
  const isStill = () => $("row").open && opened.row === from;
  if (!isStill()) return;
  if (opened.trail.length) return step(-1);
  const at = opened.order.indexOf(from);
  const ahead = opened.order.subarray(0, Math.max(at, 0)).filter((row) => team.moves.has(row));
  const later = opened.order.subarray(at + 1);
  const disputed = address().has("disagreement") && later.filter((row) => team.disputes.has(row));
  const rows = disputed ? [...disputed] : [...undecided(ahead), ...undecided(later)];
  const { row } = disputed ? { row: rows[0] ?? null } : await call("next", { rows });
  if (!isStill() || review.waiting.length > 1) return;
  if (row === null) review.said += " That was the last row of this list.";
  else await goTo({ row });
}

function decide(action, labels = null, more = {}) {
  return press(JSON.stringify([action, labels, more]), async (row) => {
    $("saved").textContent = "Saving…";
    review.said = `Row ${row} was not saved.`;
    const reply = await call("decide", { row, action, labels, ...more });
    if (reply.id) {
      review.made.push({ id: reply.id, row });
      review.said = `Saved: ${action} row ${row}.`;
    }
    $("undo").disabled = !undoable(row);
    $("question").hidden = !(review.stays = Boolean(reply.warning || reply.against));
    if (review.stays && opened.row !== row) await goTo({ row });
    const again = (extra) => () => decide(action, labels, { ...more, ...extra });
    if (reply.warning)
      question(reply.warning, { [`Yes, ${action} it`]: again({ confirmed: true }) });
    if (reply.against) {
      review.said = `Saved as a disagreement on row ${row}.`;
      const { who, action: theirs } = reply.against;
      question(
        `${who || "Someone else"} chose ${theirs}, and that stands until someone settles it.`,
        {
          "Use mine": again({ settles: true, confirmed: true }),
          "Leave it, and go on": () => press("skip", () => {}),
        },
      );
    }
  });
}

function question(text, choices) {
  const buttons = Object.entries(choices).map(([name, click]) => html("button", { click }, name));
  show($("question"), text, buttons).hidden = false;
}

function relabel() {
  const inputs = [...$("ratings").querySelectorAll("input")];
  const empty = inputs.find((input) => Number.isNaN(input.valueAsNumber));
  const labels = inputs.map((input) => input.valueAsNumber);
  if (!empty && `${labels}` !== `${labelsOf(opened.row)}`) return decide("relabel", labels);
  (empty ?? inputs[0]).select();
  $("saved").textContent = "Type the right label, then press Enter or Relabel.";
}

// This tab's latest decision or, after a reload, one's own on the row.
function undoable(row) {
  const opinions = team.disputes.get(row)?.opinions ?? [team.decisions.get(row)];
  const own = opinions.find((decision) => decision?.by === "person" && decision.who === team.me);
  return review.made.at(-1) ?? (own && { id: own.id, row });
}

async function undo(seen) {
  review.stays = true;
  const { id, row } = undoable(seen) ?? {};
  if (!id) return;
  await call("undo", { id });
  review.made.pop();
  opened.trail = [];
  await goTo({ row });
  review.said = `Undid the decision on row ${row}.`;
}

function showControls() {
  const { row } = opened;
  const labels = details.get(row).prompt ? labelsOf(row) : [];
  $("keep").disabled = $("drop").disabled = $("relabel").disabled = !labels.length;
  $("flip").disabled = !endsOf(labels);
  const inputs = labels.map((label, n) => {
    const name = labels.length > 1 ? `Label of response ${n + 1}` : "Label";
    const keys = n || $("relabel-form").hidden ? null : "R";
    const attributes = { type: "number", step: "any", value: label, "aria-label": name };
    const input = html("input", { ...attributes, "aria-keyshortcuts": keys });
    return html("label", {}, labels.length > 1 && html("small", {}, `${n + 1} `), input);
  });
  show($("ratings"), inputs);
  $("question").hidden = true;
  $("undo").disabled = !undoable(row);
}
