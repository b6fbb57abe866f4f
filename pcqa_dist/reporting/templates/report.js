"use strict";
const byName = new Intl.Collator(undefined, { numeric: true }).compare;
const byNumber = (a, b) => (a > b) - (a < b);

function sortBy(heading) {
  const table = heading.closest("table");
  const isText = heading.classList.contains("text");
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  const compare = isText ? byName : byNumber;
  const entries = Array.from(table.tBodies[0].rows, (row) => {
    const text = row.cells[heading.cellIndex].textContent;
    return { row, blank: !text, key: isText ? text : parseFloat(text.replace("inf", "Infinity")) };
  });
  // Blanks stay at the end in both directions.
  entries.sort((a, b) => a.blank - b.blank || sign * compare(a.key, b.key));
  const body = document.createElement("tbody");
  table.tBodies[0].remove();
  for (const entry of entries) body.append(entry.row);
  table.append(body);
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
}

document.addEventListener("click", (event) => {
  const heading = event.target.closest("th");
  if (heading) sortBy(heading);
});
