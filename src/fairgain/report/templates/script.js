"use strict";
const all = (selector, root = document) => [...root.querySelectorAll(selector)];

function draw(root) {
  for (const chart of all(".chart:not(.js-plotly-plot)", root)) {
    const {data, layout} = JSON.parse(chart.firstElementChild.textContent);
    Plotly.newPlot(chart, data, {...layout, width: chart.clientWidth}, {displayModeBar: false});
  }
}

// Plotly's own resizing waits on a timer, which is too late for printing.
function fit() {
  for (const chart of all(".chart")) {
    if (chart.layout.width !== chart.clientWidth) Plotly.relayout(chart, {width: chart.clientWidth});
  }
}

function showViews() {
  const chosen = Object.fromEntries(all("select").map(select => [select.name, select.value]));
  for (const views of all(".views")) {
    const view = all("template", views).find(template =>
      Object.entries(JSON.parse(template.dataset.when)).every(([name, value]) => chosen[name] === value));
    const shown = views.querySelector(".shown");
    if (shown.dataset.when === view.dataset.when) continue;
    shown.dataset.when = view.dataset.when;
    all(".chart", shown).forEach(chart => Plotly.purge(chart));
    shown.replaceChildren(view.content.cloneNode(true));
  }
  draw(document);
}

function sortBy(header) {
  const table = header.closest("table");
  const sign = header.ariaSort === "ascending" ? -1 : 1;
  all("th", table).forEach(other => other.removeAttribute("aria-sort"));
  header.ariaSort = sign > 0 ? "ascending" : "descending";
  const numeric = header.classList.contains("number");
  const compare = numeric ? (a, b) => a - b : new Intl.Collator("en", {numeric: true}).compare;
  const rows = [...table.tBodies[0].rows].map(row => {
    const text = row.cells[header.cellIndex].textContent;
    const key = numeric ? parseFloat(text.replaceAll(",", "").replace(/inf/, "Infinity")) : text;
    return {row, key, missing: Number.isNaN(key) || text === "–"};
  });
  rows.sort((a, b) => a.missing || b.missing ? a.missing - b.missing : sign * compare(a.key, b.key));
  table.tBodies[0].append(...rows.map(({row}) => row));
}

document.addEventListener("click", ({target}) => {
  if (target.closest("th")) sortBy(target.closest("th"));
  if (target.matches(".more button")) target.closest(".table").classList.remove("folded");
});
document.addEventListener("change", ({target}) => {
  all(`select[name="${target.name}"]`).forEach(select => select.value = target.value);
  showViews();
});
addEventListener("resize", fit);
for (const event of ["beforeprint", "afterprint"]) {
  addEventListener(event, () => {
    document.documentElement.classList.toggle("paper", event === "beforeprint");
    fit();
  });
}
showViews();
