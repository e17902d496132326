// One row opened: the dialogue, and the responses side by side.

// `order` is the table as it stood on opening, so that deciding a row doesn't move the next one.
// `trail` holds the rows that were left by following a link.
const opened = { row: null, order: [], trail: [] };

function startRowView() {
  document.addEventListener("click", (event) => {
    const { row } = event.target.closest("[data-row]")?.dataset ?? {};
    if (!row) return;
    event.preventDefault();
    openRow(Number(row));
  });
  $("close").addEventListener("click", () => $("row").close());
  $("back").addEventListener("click", () => step(-1));
  $("forward").addEventListener("click", () => step(1));
  $("row").addEventListener("close", async () => {
    if ($("row").open) return;
    if (address().has("row")) goTo({ row: null });
    await refreshTable(table.page);
    if (!$("row").open)
      $("table").querySelector(`[data-row="${opened.row}"] button`)?.focus({ preventScroll: true });
  });
  document.addEventListener("keydown", pressButtonForKey);
}

function pressButtonForKey(event) {
  const modified = event.ctrlKey || event.metaKey || event.altKey;
  if (!$("row").open || modified || event.target.matches("input")) return;
  // On a keyboard with another alphabet, go by where the key is.
  const key = /^[ -~]+$/.test(event.key) ? event.key : event.code.replace("Key", "");
  const button = $("row").querySelector(`[aria-keyshortcuts~="${CSS.escape(key)}" i]`);
  if (!button) return;
  event.preventDefault();
  if (event.repeat) return; // A key held down must not decide rows unseen.
  if (button.matches("input")) button.select();
  else button.click();
}

function openRow(row) {
  if ($("row").open) opened.trail.push(opened.row);
  return goTo({ row });
}

// To the next or the previous row. From a row reached by a link, back to the one with the link.
function step(by) {
  const at = opened.order.indexOf(opened.row);
  const beside = at < 0 ? undefined : opened.order[at + by];
  return goTo({ row: opened.trail.at(-1) ?? beside ?? opened.row });
}

async function showRow(row) {
  await loadDetails([row]);
  const detail = details.get(row) ?? { row };
  const partners = new Set([
    ...[detail.neighbor ?? []].flat(),
    ...(detail.candidates ?? []).flatMap((own) => own.partners ?? []),
  ]);
  await loadDetails(partners);
  if (address().get("row") !== `${row}`) return; // Another row was asked for meanwhile.
  if (!$("row").open) Object.assign(opened, { order: table.rows, trail: [] });
  if (opened.trail.at(-1) === row) opened.trail.pop();
  opened.row = row;
  const at = opened.trail.length ? -1 : opened.order.indexOf(row);
  $("row-title").textContent = `Row ${row}`;
  $("row-place").textContent = at < 0 ? "" : `${whole(at + 1)} of ${whole(opened.order.length)}`;
  $("back").textContent = opened.trail.length ? `← Row ${opened.trail.at(-1)}` : "←";
  $("back").disabled = !opened.trail.length && at <= 0;
  $("forward").disabled = at < 0 || at === opened.order.length - 1;
  opened.partners = [...partners].map((own) => partnerView(own, own === detail.neighbor));
  drawRow();
  if (run.served) showControls();
  if (!$("row").open) $("row").showModal();
  // A long dialogue scrolls in a box of its own, and opens at the turn that is being answered.
  $("row-text").querySelector(".dialogue > :last-child")?.scrollIntoView();
  $("row-body").scrollTo(0, 0);
  $("row-body").focus();
}

function drawRow() {
  const detail = details.get(opened.row) ?? { row: opened.row };
  show($("row-status"), statusChips(opened.row));
  show($("row-why"), reasonsFor(detail));
  show($("row-text"), rowText(opened.row), opened.partners);
  show($("row-evidence"), evidence(detail));
}

const passage = (content) => html("div", { class: "passage", dir: "auto" }, content);
const turn = (role, text) => html("div", { class: "turn" }, html("h4", {}, role), passage(text));
const rowLink = (row, text = `${row}`) => html("button", { class: "link", "data-row": row }, text);

function rowText(row) {
  const detail = details.get(row);
  if (!detail) {
    const elsewhere = "This row's text is not in this file. prefmap review has every row.";
    return html("p", { class: "muted" }, elsewhere);
  }
  if (detail.merged_into !== undefined) {
    const link = rowLink(detail.merged_into, "Open it");
    return html("p", {}, `This row is a vote on the pair in row ${detail.merged_into}. `, link);
  }
  if (!detail.prompt) return html("p", {}, `This row was set aside: ${detail.set_aside}`);
  const { prompt, responses, reference } = detail;
  const ends = endsOf(labelsOf(row));
  const compared = ends ?? (responses.length === 2 ? [0, 1] : []);
  const { parts, note } = compared.length ? difference(...compared.map((n) => responses[n])) : {};
  // Two responses stay where they are when flipped. Of more, the best and the worst come first.
  const order = new Set([...(responses.length > 2 ? compared : []), ...responses.keys()]);
  const cards = [...order].map((n) => {
    const side = compared.indexOf(n);
    return responseCard(detail, n, ends && ["best", "worst"][side], parts?.[side]);
  });
  const turns = prompt.map(([role, text]) => turn(role, text));
  return [
    html("div", { class: "dialogue" }, turns),
    html("div", { class: "responses" }, cards),
    note && html("p", {}, html("small", {}, responses.length > 2 && "Best against worst. ", note)),
    reference && turn("reference", reference),
  ];
}

function responseCard({ row, responses, labels, scores }, n, standing, marked) {
  const [text, label] = [responses[n], labelsOf(row)[n]];
  const named = run.kind === "pairs" && standing;
  const title = named
    ? { best: "Chosen", worst: "Rejected" }[standing]
    : `Response ${responses.length > 1 ? n + 1 : ""}`;
  const caveat = run.caveats.scores ? `, which ${run.caveats.scores}` : "";
  const facts = [
    !named && label != null && `${standing ?? ""} label ${decimal(label)}`.trim(),
    label !== labels[n] && (named ? "as corrected" : `was ${decimal(labels[n])}`),
    scores?.[n] != null && `score ${decimal(scores[n])} by ${run.scorer}${caveat}`,
    counted([...text].length, "character"),
  ];
  const top = [html("h4", {}, title), html("small", {}, facts.filter(Boolean).join(" · "))];
  const content = text.trim() ? passage(marked ?? text) : html("p", { class: "muted" }, "(empty)");
  return html("article", { class: `response ${standing ?? ""}` }, html("header", {}, top), content);
}

function partnerView(row, isNeighbor) {
  const title = `${isNeighbor ? "A row with a similar prompt" : "Its partner under a rule"}: row ${row}`;
  const open = rowLink(row, `Open row ${row}`);
  return html("details", { class: "partner" }, html("summary", {}, title), rowText(row), open);
}
