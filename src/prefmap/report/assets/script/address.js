// The address holds the filters and the open row, so that a link can name them and Back works.

const address = () => new URLSearchParams(location.hash.slice(1));
let tableShows = null; // The address, without its row, that the table was last made for.

// Sets parameters, or with null removes them. `replace` leaves no step for Back.
function goTo(changes, replace = false) {
  const next = address();
  for (const [name, value] of Object.entries(changes)) {
    if (value === null || value === "") next.delete(name);
    else next.set(name, value);
  }
  if (`${next}` !== `${address()}`)
    history[replace ? "replaceState" : "pushState"](null, "", `#${next}`);
  return followAddress(!("row" in changes));
}

async function followAddress(refresh = false) {
  const wanted = address();
  const row = /^\d+$/.test(wanted.get("row")) ? Number(wanted.get("row")) : null;
  wanted.delete("row");
  if (refresh || `${wanted}` !== tableShows) {
    tableShows = `${wanted}`;
    await filterTable(wanted);
  }
  if (row === null) $("row").close();
  else if (row < run.rows) await showRow(row);
  else alertUser(`This run has no row ${row}.`);
}

window.addEventListener("popstate", () => followAddress());

// A chart's link shows exactly its rows.
document.addEventListener("click", async (event) => {
  const link = event.target.closest("a[href^='#']:not([data-row])");
  if (!link || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  history.pushState(null, "", link.getAttribute("href"));
  map.selected = null;
  $("selection").hidden = true;
  if (map.rows) redrawMap();
  await followAddress(true);
  $("table").closest(".card").scrollIntoView();
});
