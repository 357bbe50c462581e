"use strict";

function sortBy(header) {
  const table = header.closest("table");
  const numeric = !header.classList.contains("words");
  const descending = header.getAttribute("aria-sort") === "ascending";
  for (const other of table.tHead.rows[0].cells) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", descending ? "descending" : "ascending");
  const rows = [...table.tBodies[0].rows].sort((first, second) => {
    const [a, b] = [first, second].map((row) => row.cells[header.cellIndex]);
    if (!numeric) return a.textContent.localeCompare(b.textContent, "en", { numeric: true }) * (descending ? -1 : 1);
    // Empty cells go last either way.
    if (!a.dataset.value || !b.dataset.value) return !a.dataset.value - !b.dataset.value;
    return (a.dataset.value - b.dataset.value) * (descending ? -1 : 1);
  });
  table.tBodies[0].append(...rows);
}

function filterBy(text) {
  const words = text.toLowerCase().split(/\s+/);
  const rows = [...document.querySelectorAll(".board tbody tr")];
  for (const row of rows) {
    const names = [...row.querySelectorAll(".words")].map((cell) => cell.textContent);
    row.hidden = !words.every((word) => names.join(" ").toLowerCase().includes(word));
  }
  document.getElementById("shown").value = text ? `${rows.filter((row) => !row.hidden).length} of ${rows.length}` : "";
}

for (const button of document.querySelectorAll(".board th button")) {
  button.addEventListener("click", () => sortBy(button.parentElement));
}
document.getElementById("filter")?.addEventListener("input", (event) => filterBy(event.target.value));
