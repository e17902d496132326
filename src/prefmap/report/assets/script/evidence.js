// Beside an opened row: why it is flagged, and then its measures.

const PARTNERS = {
  duplicate: "It is an exact copy of",
  near_duplicate: "It is nearly the same as",
  contradiction: "It has the opposite label to",
  cycle: "Its preference runs in a circle with",
};
const ON_COPIES =
  "Export already leaves out this copy. Dropping it spares the first; any other decision covers both.";

const block = (title, ...content) => html("section", {}, html("h3", {}, title), content);
const paragraph = (...content) => html("p", { dir: "auto" }, content);

function meaningOf(name) {
  const caveat = run.caveats[name];
  return [run.meanings[name], caveat && [" ", chip(caveat.replace(/^is /, ""), "doubt")]];
}

function describeDecision({ action, labels, by, who, reason }) {
  const what = action === "relabel" ? `relabel as ${labels.map(decimal).join(", ")}` : action;
  return `${what}, by ${who ? `${who} (${by})` : `a ${by}`}. ${reason ?? ""}`;
}

function partnerSentence({ check, rows }) {
  const noun = rows.length > 1 ? "rows" : "row";
  if (!PARTNERS[check]) return paragraph(`Its prompt matches ${noun} ${rows} of the test set.`);
  return paragraph(
    `${PARTNERS[check]} ${noun} `,
    rows.map((row, at) => [at && ", ", rowLink(row)]),
  );
}

function reasonsFor(detail) {
  const { row, reasons, partners, verdict_fault: fault, verdict_reason: why } = detail;
  const [verdict, decision] = [valueOf("verdict", row), decisionOn(row)];
  return [
    run.served && disagreementView(row),
    decision && block("Decision", paragraph(describeDecision(decision))),
    run.served && issuesOf(row).includes("duplicate") && block("Before you decide", ON_COPIES),
    reasons &&
      block(
        decision?.labels ? "Why its first label was suspect" : "Why it is suspect",
        [reasons].flat().map((reason) => paragraph(reason)),
      ),
    run.served && moveView(row),
    partners && block("Related rows", partners.map(partnerSentence)),
    verdict &&
      block(
        "The judge's verdict",
        html("p", {}, evidenceChip(verdict, "verdict"), " ", fault && chip(fault)),
        passage(why),
      ),
  ];
}

function evidence(detail) {
  const known = [...columns.keys()].filter((name) => valueOf(name, detail.row) !== undefined);
  const entry = (name, text) => [html("dt", {}, name), html("dd", { dir: "auto" }, text)];
  const listed = (name) => entry(titleOf(name), valueText(name, detail.row));
  const measures = known
    .filter((name) => run.meanings[name])
    .map((name) => [listed(name), html("dd", { class: "meaning" }, meaningOf(name))]);
  const shortcuts = known.filter((name) => name.startsWith("shortcut:")).map(listed);
  const own = [
    ...known
      .filter((name) => name.startsWith("by:") && !detail.columns?.[titleOf(name)])
      .map(listed),
    ...Object.entries(detail.columns ?? {}).map(([name, text]) => entry(name, text.slice(0, 300))),
  ];
  const shift = "A shift is how far seeing the teacher moves the model's belief in the student.";
  return [
    shortcuts.length && block("Shortcuts", html("dl", {}, shortcuts)),
    (detail.teachers || detail.students) &&
      block(
        "Influence",
        linkGraph(detail),
        html(
          "small",
          {},
          shift,
          run.caveats.e && " ",
          run.caveats.e && evidenceChip("influence", "e"),
        ),
      ),
    measures.length && block("Measures", html("dl", {}, measures)),
    own.length && block("Other columns", html("dl", {}, own)),
  ];
}
