// Starting up: the map is drawn first, while the text is still being unpacked.

window.addEventListener("unhandledrejection", (event) => alertUser(event.reason.message));

$("theme").addEventListener("click", () => {
  const root = document.documentElement;
  const dark = root.style.colorScheme
    ? root.style.colorScheme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  root.style.colorScheme = dark ? "light" : "dark";
  if (map.rows) redrawMap();
});

for (const button of document.querySelectorAll("[data-section]"))
  button.addEventListener("click", () => $(button.dataset.section).scrollIntoView());

await loadColumns();
if (map.canvas) startMap();
await loadTexts();
if (run.served) await startReview();
if (map.canvas) offerColours();
startRowView();
startTable();
await followAddress();
$("rows").ariaBusy = "false";
