// What everyone has decided, kept up to date, with the disagreements and the progress.

const ACTIONS = ["keep", "drop", "flip", "relabel"];
const RECENT = 20;
const SYNC_MILLISECONDS = 1500;

// `decisions` maps a row to the decision in force, and `disputes` to each reviewer's own.
// `moves` maps a row to how answers on its prompt have changed its suspicion.
const team = {
  tab: Math.random().toString(36).slice(2),
  me: "",
  version: null,
  decisions: new Map(),
  disputes: new Map(),
  moves: new Map(),
  others: [],
};

const canBeDecided = (row) => !["set_aside", "further_vote"].includes(valueOf("issues", row));
const isDecided = (row) => team.decisions.get(row)?.by === "person";

async function joinTeam() {
  const empty = () => new Float32Array(run.rows).fill(NaN);
  columns.set("decision", { values: empty(), levels: ACTIONS });
  columns.set("disagreement", { values: empty(), levels: ["open"] });
  team.places = columns.get("place").values.slice();
  const decidable = allRows.filter(canBeDecided);
  const flagged = decidable.filter((row) => team.places[row] <= (run.queued || run.listed));
  team.goal = flagged.length ? flagged : decidable;
  team.isGoal = new Uint8Array(run.rows);
  for (const row of team.goal) team.isGoal[row] = 1;
  team.queue = allRows.filter((row) => team.places[row] <= run.queued);
  team.queue.sort((a, b) => team.places[a] - team.places[b]);
  await call("sync");
  $("me").addEventListener("change", () => call("rename", { name: $("me").value }));
  window.addEventListener("pagehide", () => ask("leave", { tab: team.tab }, true).catch(() => {}));
  keepInStep();
}

// Calls go one after another, so that no reply is older than the one before it.
let lastCall = Promise.resolve();
function call(path, body = {}) {
  const sent = lastCall.then(async () => {
    const at = $("row").open ? opened.row : null;
    const reply = await ask(path, { tab: team.tab, at, version: team.version, ...body });
    takeNews(reply);
    return reply;
  });
  lastCall = sent.catch(() => {});
  return sent;
}

async function keepInStep() {
  for (let failure = null; ;) {
    await new Promise((waited) => setTimeout(waited, SYNC_MILLISECONDS));
    try {
      await call("sync");
      if (failure) alertUser("");
      failure = null;
    } catch (error) {
      alertUser((failure = error).message);
    }
  }
}

function takeNews({ me, others, version, state }) {
  const changed = state || JSON.stringify(others) !== JSON.stringify(team.others);
  Object.assign(team, { me, others, version });
  if (document.activeElement !== $("me")) $("me").value = me;
  const places = others.map(({ who, row }) => (row === null ? who : `${who} (row ${row})`));
  $("others").textContent = places.length ? `Also here: ${places.join(", ")}` : "";
  if (state) takeState(state);
  if (!changed || $("rows").ariaBusy === "true") return;
  if (!$("row").open) state ? refreshTable(table.page) : drawTable();
  else if (JSON.stringify(standingOf(opened.row)) !== team.drawn) drawRow();
  else show($("row-status"), statusChips(opened.row));
}

const standingOf = (row) => [team.decisions, team.disputes, team.moves].map((own) => own.get(row));

// `decisions` come oldest first, one for each row that they cover.
function takeState({ decisions, disputes, moves }) {
  team.drawn = JSON.stringify(standingOf(opened.row));
  const byRow = (entries) => new Map(entries.map((entry) => [entry.row, entry]));
  Object.assign(team, { decisions: byRow(decisions), disputes: byRow(disputes) });
  const [actions, disputed] = ["decision", "disagreement"].map((own) => columns.get(own).values);
  actions.fill(NaN);
  disputed.fill(NaN);
  for (const { row, action } of decisions) actions[row] = ACTIONS.indexOf(action);
  for (const { row } of disputes) disputed[row] = 0;
  $("disputes").hidden = !disputes.length;
  $("disputes").textContent = `${counted(disputes.length, "disagreement")} to settle`;
  if (moves.length || team.moves.size) takeMoves(byRow(moves));
  if (map.rows && ["decision", "disagreement"].includes($("colour").value)) recolour();
  showProgress(decisions.filter(({ by }) => by === "person"));
}

// A moved row stands just before the first queued row that is less suspect than it now is.
function takeMoves(moves) {
  const [places, suspicion] = ["place", "suspicion"].map((name) => columns.get(name).values);
  for (const row of team.moves.keys()) if (!isDecided(row)) places[row] = team.places[row];
  for (const { row, suspicion: now } of moves.values()) {
    let [low, high] = [0, team.queue.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (suspicion[team.queue[middle]] > now) low = middle + 1;
      else high = middle;
    }
    if (low < team.queue.length || team.places[row] <= run.queued)
      places[row] = low + 1 - now / 2 - 0.25;
  }
  team.moves = moves;
  if (!$("row").open) return;
  const kept = new Set([...opened.order, ...tableRows()]);
  if (!table.text) opened.order = Uint32Array.from(kept).sort(rowOrder());
}

function moveView(row) {
  const move = team.moves.get(row);
  if (!move) return null;
  const way = move.suspicion > valueOf("suspicion", row) ? "up" : "down";
  const links = move.because.map((other, at) => [at && ", ", rowLink(other)]);
  return block(
    `Moved ${way}`,
    paragraph("It shares a response with what was decided in row ", links),
  );
}

function disagreementView(row) {
  const settle = (own) => () =>
    decide(own.action, own.action === "relabel" ? own.labels : null, { settles: true });
  const opinions = team.disputes
    .get(row)
    ?.opinions.map((own) =>
      paragraph(
        describeDecision(own),
        html("button", { click: settle(own) }, `Settle as ${own.action}`),
      ),
    );
  return opinions && block("Reviewers disagree", opinions);
}

function showProgress(decisions) {
  const inGoal = decisions.filter(({ row }) => team.isGoal[row]);
  const changed = (some) => some.filter(({ action }) => action !== "keep").length;
  const [all, found] = [inGoal.length, changed(inGoal)];
  const text = [
    `${whole(all)} of ${whole(team.goal.length)} ${run.queued ? "queued " : ""}rows reviewed`,
    all && `${whole(found)} changed or dropped (${percent(found, all)})`,
    all > RECENT && `${changed(inGoal.slice(-RECENT))} in the last ${RECENT}`,
    decisions.length > all && `${counted(decisions.length - all, "other row")} decided`,
  ];
  for (const box of document.querySelectorAll(".progress")) {
    const bar = html("progress", {
      max: team.goal.length,
      value: all,
      "aria-label": "Rows reviewed",
    });
    show(box, bar, html("span", {}, text.filter(Boolean).join(" · ")));
  }
}
