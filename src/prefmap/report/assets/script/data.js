// The run's data: a few columns for every row, and details for the rows that have their text.

const run = JSON.parse($("data").textContent);
const columns = new Map(); // name -> {values, levels?, title?}. With levels, a value is an index into them.
const details = new Map(); // row -> its text, evidence and links
const allRows = Uint32Array.from({ length: run.rows }, (_, row) => row);

async function unpack(base64) {
  const binary = atob(base64);
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = binary.charCodeAt(at);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate")));
}

async function loadColumns() {
  for (const [name, { values, bytes, ...about }] of Object.entries(run.columns)) {
    const stored = new Uint8Array(await (await unpack(values ?? bytes)).arrayBuffer());
    columns.set(name, { values: (values ? fromPlanes : fromBytes)(stored), ...about });
  }
}

function fromPlanes(planes) {
  const bytes = new Uint8Array(planes.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = planes[(at & 3) * run.rows + (at >> 2)];
  return new Float32Array(bytes.buffer);
}

const fromBytes = (codes) => new Float32Array(codes).map((code) => (code === 255 ? NaN : code));

async function loadTexts() {
  const batches = await Promise.all(run.texts.map(async (batch) => (await unpack(batch)).json()));
  for (const detail of batches.flat()) details.set(detail.row, detail);
}

const titleOf = (name) => columns.get(name)?.title ?? name;
const issuesOf = (row) => valueOf("issues", row)?.split(",") ?? [];
const decisionOn = (row) => (run.served ? team.decisions.get(row) : details.get(row)?.decision);

// A person's correction is what an export writes. A judge's needs --flip.
function labelsOf(row) {
  const { labels, by } = decisionOn(row) ?? {};
  return (by === "person" && labels) || details.get(row).labels;
}

// The first responses with the highest label and the lowest, unless no two labels differ.
function endsOf(labels) {
  const known = labels.filter((label) => label !== null);
  const ends = [Math.max(...known), Math.min(...known)];
  return ends[0] > ends[1] ? ends.map((label) => labels.indexOf(label)) : undefined;
}

// A row's number or level, or undefined.
function valueOf(name, row) {
  const column = columns.get(name);
  if (!column || Number.isNaN(column.values[row])) return undefined;
  return column.levels ? column.levels[column.values[row]] : column.values[row];
}

function valueText(name, row) {
  const value = valueOf(name, row);
  return typeof value === "string" ? value : decimal(value);
}

// A call to the review server. The file on its own never makes one.
async function ask(path, body, keepalive = false) {
  const token = new URLSearchParams(location.search).get("token");
  const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
  const request = { method: "POST", headers, keepalive, body: JSON.stringify(body ?? {}) };
  const reply = await fetch(path, request).catch(() => {
    throw new Error(
      "The server did not answer. Run prefmap review again and open its new address.",
    );
  });
  if (!reply.ok) throw new Error(await reply.text());
  return reply.json();
}

async function loadDetails(rows) {
  const missing = [...rows].filter((row) => !details.has(row));
  if (!run.served || !missing.length) return;
  for (const detail of await ask("rows", { rows: missing })) details.set(detail.row, detail);
}

async function searchRows(text) {
  if (run.served) return new Set(await ask("search", { text }));
  const needle = text.toLowerCase();
  const holds = (part) => part.toLowerCase().includes(needle);
  const matches = ({ prompt = [], responses = [] }) =>
    prompt.some(([, said]) => holds(said)) || responses.some(holds);
  return new Set([...details.values()].filter(matches).map((detail) => detail.row));
}

// The start of the last turn, which says most about a row.
function excerpt(row) {
  const detail = details.get(row);
  if (detail?.merged_into !== undefined) return `A vote on row ${detail.merged_into}`;
  if (!detail?.prompt) return detail?.set_aside;
  return (detail.prompt.at(-1)?.[1] || detail.responses[0] || "").trim().slice(0, 240);
}
