// A choice's first letter presses its button. A held key would answer rows unseen.
addEventListener("keydown", (event) => {
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const buttons = [...document.querySelectorAll("button[data-key]")];
  buttons.find((button) => button.dataset.key === event.key)?.click();
});

// The second click of a double click would land on the next row.
addEventListener("click", (event) => event.detail > 1 && event.preventDefault());
