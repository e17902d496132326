// The table of rows: filtered, searched, sorted and shown a page at a time.

const PAGE = 10;
const MENUS = { issues: "issue", verdict: "verdict", decision: "decision" };
const LONGEST_MENU = 300;
const COMPARES = ["pairs", "ranked"].includes(run.kind);
const NONE = "(none)";

// `filters` are pairs of a column and its wanted level. `found` are the search's matches.
const table = {
  rows: [],
  page: 0,
  sort: "place",
  rising: true,
  filters: [],
  text: "",
  found: null,
};

// Flagged rows sort first, so a handful of them needs no filter.
const defaultScope = () => (run.queued || run.listed >= PAGE ? "listed" : "all");

function startTable() {
  $("scope").addEventListener("change", () => goTo({ scope: $("scope").value }));
  let typing;
  $("search").addEventListener("input", () => {
    clearTimeout(typing);
    typing = setTimeout(() => goTo({ search: $("search").value.trim() }, table.text !== ""), 150);
  });
  $("selection").addEventListener("click", () => selectRows(null));
  $("colour")?.addEventListener("change", drawTable);
  $("previous-page").addEventListener("click", () => turnTo(table.page - 1));
  $("next-page").addEventListener("click", () => turnTo(table.page + 1));
}

async function filterTable(wanted) {
  const text = wanted.get("search") ?? "";
  const found = text === table.text ? table.found : text ? await searchRows(text) : null;
  if (text !== (address().get("search") ?? "")) return; // A later search has taken over.
  Object.assign(table, { text, found });
  table.filters = [...wanted].filter(([name]) => columns.get(name)?.levels);
  if (document.activeElement !== $("search")) $("search").value = text;
  // A filter or a search looks at every row, unless the flagged ones were asked for.
  const usual = text || table.filters.length ? "all" : defaultScope();
  $("scope").value = ["listed", "all"].find((own) => own === wanted.get("scope")) ?? usual;
  drawFilters();
  await refreshTable();
}

function drawFilters() {
  const chosen = new Map(table.filters);
  const controls = [...columns].map(([name, { levels, lists, title }]) => {
    const noun = MENUS[name] ?? (name.startsWith("by:") && title);
    const choices = new Set(lists ? levels.flatMap((level) => level.split(",")) : levels);
    if (noun && choices.size && choices.size <= LONGEST_MENU) {
      const options = [...choices, NONE].map(
        (level) =>
          new Option(title ? level : words(level), level, false, level === chosen.get(name)),
      );
      const change = (event) => goTo({ [name]: event.target.value });
      const attributes = { id: MENUS[name] && name, "aria-label": `Filter by ${noun}`, change };
      return html("select", attributes, new Option(`Any ${noun}`, ""), options);
    }
    const clear = {
      class: "link",
      title: "Clear this filter",
      click: () => goTo({ [name]: null }),
    };
    return chosen.has(name) && html("button", clear, `${titleOf(name)}: ${chosen.get(name)} ×`);
  });
  const focused = document.activeElement.closest("#filters select")?.ariaLabel;
  show($("filters"), controls);
  [...$("filters").children].find((own) => focused && own.ariaLabel === focused)?.focus();
}

// The rows that pass the filters and the search, in the table's order.
function tableRows() {
  const tests = table.filters.map(([name, wanted]) => {
    const { values, levels, lists } = columns.get(name);
    const passes = levels.map((level) => (lists ? level.split(",") : [level]).includes(wanted));
    return (row) => passes[values[row]] ?? wanted === NONE;
  });
  const place = columns.get("place").values;
  if ($("scope").value === "listed") tests.push((row) => place[row] > 0);
  if (map.selected) tests.push((row) => map.selected[row]);
  const among = table.found ? Uint32Array.from(table.found) : allRows;
  const rows = among.filter((row) => tests.every((test) => test(row))).sort(rowOrder());
  const named = /^\d+$/.test(table.text) && Number(table.text) < run.rows && Number(table.text);
  return named === false ? rows : Uint32Array.from([named, ...rows.filter((row) => row !== named)]);
}

function refreshTable(page = 0) {
  table.rows = tableRows();
  const matches = table.found && table.rows.filter((row) => table.found.has(row)).length;
  const hidden = table.found ? table.found.size - matches : 0;
  const unsearched = table.found && !run.served ? run.rows - run.with_text : 0;
  const showAll = { class: "link", href: `#${new URLSearchParams({ search: table.text })}` };
  show(
    $("hidden-matches"),
    hidden && [
      `The filters hide ${counted(hidden, "matching row")}. `,
      html("a", showAll, "Show all"),
      " ",
    ],
    unsearched && `Not searched: ${counted(unsearched, "row")} whose text is not in this file.`,
  );
  return turnTo(page);
}

// Rows with no value go last either way. Ties go by suspicion, then by row.
function rowOrder() {
  const values = columns.get(table.sort)?.values ?? allRows;
  const suspicion = columns.get("suspicion")?.values ?? [];
  const sign = table.rising ? 1 : -1;
  return (a, b) =>
    Number.isNaN(values[a]) - Number.isNaN(values[b]) ||
    sign * (values[a] - values[b]) ||
    suspicion[b] - suspicion[a] ||
    a - b;
}

function sortBy(name) {
  table.rising = table.sort === name ? !table.rising : !["suspicion", "p_wrong"].includes(name);
  table.sort = name;
  refreshTable().then(() => $("table").querySelector("[aria-sort] button")?.focus());
}

const rowsOnPage = () => [...table.rows.slice(table.page * PAGE, (table.page + 1) * PAGE)];

async function turnTo(page) {
  table.page = Math.max(0, Math.min(page, Math.ceil(table.rows.length / PAGE) - 1));
  try {
    await loadDetails(rowsOnPage());
  } finally {
    drawTable();
  }
}

function drawTable() {
  const [rows, start] = [rowsOnPage(), table.page * PAGE];
  const chance = columns.has("p_wrong") ? "p_wrong" : "suspicion";
  const numbers = [...new Set([chance, $("colour")?.value])].filter(
    (name) => columns.has(name) && !columns.get(name).levels,
  );
  const texts = COMPARES ? "prompt and preferred response" : "prompt and response";
  const headings = [
    heading("place", "roomy", "#"),
    heading("row"),
    html("th", { class: "wide" }, texts),
    numbers.map((name) => heading(name, "measure")),
  ];
  show($("table").tHead, html("tr", {}, headings));
  show(
    $("table").tBodies[0],
    rows.map((row) => tableRow(row, numbers)),
  );
  show($("table-meanings"), columns.has(chance) && [`${chance}: `, meaningOf(chance)]);
  const range = `${whole(start + 1)}–${whole(start + rows.length)} of ${counted(table.rows.length, "row")}`;
  const elsewhere = $("scope").value === "listed" ? " Try all rows." : "";
  $("shown").textContent = rows.length ? range : `No row matches.${elsewhere}`;
  $("previous-page").disabled = start === 0;
  $("next-page").disabled = start + PAGE >= table.rows.length;
}

function heading(name, kind = "", text = name) {
  const order = table.sort !== name ? null : table.rising ? "ascending" : "descending";
  const attributes = { class: "quiet", title: run.meanings[name], click: () => sortBy(name) };
  return html(
    "th",
    { class: `number ${kind}`, "aria-sort": order },
    html("button", attributes, text),
  );
}

// Evidence that did not pass its test says so wherever it shows.
function evidenceChip(text, name) {
  const caveat = run.caveats[name];
  return caveat ? chip(`${text} (${caveat.replace(/^is /, "")})`, "doubt") : chip(text);
}

function statusChips(row) {
  const [action, who] = [valueOf("decision", row), decisionOn(row)?.who];
  const verdict = valueOf("verdict", row);
  const tone = action === "keep" ? "kept" : "changed";
  return [
    action && html("span", { class: `chip ${tone}` }, action, who && ` · ${who}`),
    valueOf("disagreement", row) && chip("disagreement", "doubt"),
    team.others.filter((own) => own.row === row).map((own) => chip(`${own.who} is here`)),
    verdict && evidenceChip(`judge: ${verdict}`, "verdict"),
    issuesOf(row).map((issue) => chip(issue, run.harmless.includes(issue) ? "muted" : "")),
    (details.get(row)?.candidates ?? []).map(({ rule }) =>
      evidenceChip(`${rule} rule`, `${rule}_rule`),
    ),
  ];
}

function tableRow(row, numbers) {
  const text = excerpt(row);
  const prompt = html(
    "p",
    { class: text ? "clamped" : "muted", dir: "auto" },
    text ?? (run.served ? "Loading…" : "Its text is not in this file."),
  );
  const responses = details.get(row)?.responses;
  const preferred = responses?.[endsOf(labelsOf(row))?.[0] ?? 0];
  const answer = html("small", { dir: "auto" }, preferred?.slice(0, 240));
  return html(
    "tr",
    { "data-row": row },
    html("td", { class: "number muted roomy" }, decimal(Math.ceil(valueOf("place", row)))),
    html(
      "td",
      { class: "number" },
      html("button", { class: "link", "aria-label": `Open row ${row}` }, `${row}`),
    ),
    html(
      "td",
      { class: "wide" },
      prompt,
      html("div", { class: "status" }, statusChips(row), answer),
    ),
    numbers.map((name) => html("td", { class: "number measure" }, valueText(name, row))),
  );
}
