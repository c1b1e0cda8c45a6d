"use strict";

/** Sorts a table by the column of `heading`. Cells with nothing to compare stay last. */
function sortBy(heading) {
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const body = heading.closest("table").tBodies[0];
  const words = new Intl.Collator("en", { numeric: true });
  const rows = [...body.rows].map((row) => {
    const cell = row.cells[heading.cellIndex];
    const value = Number(cell.dataset.value);
    const rank = cell.textContent === "" ? 2 : Number(Number.isNaN(value));
    return { row, rank, value, text: cell.textContent };
  });
  rows.sort((a, b) => a.rank - b.rank || sign * (a.rank ? words.compare(a.text, b.text) : a.value - b.value));
  for (const { row } of rows) body.append(row);
}

for (const button of document.querySelectorAll("th button")) {
  button.addEventListener("click", () => sortBy(button.parentElement));
}

// The browser's own tooltips are slow, and a finger never gets them.
for (const title of document.querySelectorAll("svg g > title")) {
  title.parentElement.dataset.tip = title.textContent;
  title.remove();
}
const tip = Object.assign(document.createElement("div"), { id: "tip", hidden: true });
document.body.append(tip);
document.addEventListener("pointerover", (event) => {
  const text = event.target.closest("[data-tip]")?.dataset.tip;
  tip.hidden = !text;
  if (!text) return;
  tip.textContent = text;
  tip.style.left = "0";
  tip.style.left = `${Math.max(0, Math.min(event.clientX + 12, innerWidth - tip.offsetWidth - 20))}px`;
  tip.style.top = `${Math.max(0, event.clientY - tip.offsetHeight - 8)}px`;
});
