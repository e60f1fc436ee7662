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
  // On a phone each row becomes a card, whose cells show their headings.
  for (const table of all("table:not([data-labelled])")) {
    const headings = all("th", table).map(heading => heading.textContent);
    all("td", table).forEach(cell => cell.dataset.heading = headings[cell.cellIndex]);
    table.dataset.labelled = "";
  }
}

function choose(name, value) {
  for (const select of all("select")) {
    if (select.name === name && [...select.options].some(option => option.value === value)) select.value = value;
  }
}

function keepInAddress({name, value}) {
  const address = new URL(location);
  address.searchParams.set(name, value);
  // A page in a sandboxed frame, as in MLflow, may not change its address.
  if (self === top) history.replaceState(null, "", address);
}

// A row whose first cell is the very text beats all that only contain it.
function filter(box, text) {
  const rows = all("tbody tr", box), wanted = text.trim().toLowerCase();
  const holds = cell => cell.textContent.toLowerCase().includes(wanted);
  const exact = rows.filter(row => row.cells[0].textContent.toLowerCase() === wanted);
  const found = new Set(exact.length ? exact : rows.filter(row => all("td:first-child, .name", row).some(holds)));
  rows.forEach(row => row.hidden = !found.has(row));
  box.classList.toggle("filtered", Boolean(wanted));
  const status = box.querySelector("[role=status]");
  if (status) status.textContent = wanted && `${found.size} of ${rows.length} rows`;
}

function showUser(link) {
  for (const [name, value] of Object.entries(JSON.parse(link.dataset.when))) {
    choose(name, value);
    keepInAddress({name, value});
  }
  showViews();
  const box = document.querySelector("#users .shown .table"), input = box.querySelector("input");
  if (input) filter(box, input.value = link.dataset.user);
}

function unfold(box) {
  box.classList.remove("folded");
  box.querySelector(".scroll").focus({preventScroll: true});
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
  if (target.matches(".more button")) unfold(target.closest(".table"));
  if (target.closest("a[data-user]")) showUser(target.closest("a[data-user]"));
});
document.addEventListener("input", ({target}) => {
  if (target.closest(".find")) filter(target.closest(".table"), target.value);
});
document.addEventListener("change", ({target}) => {
  if (!target.matches("select")) return;
  choose(target.name, target.value);
  keepInAddress(target);
  showViews();
});
addEventListener("resize", fit);
for (const event of ["beforeprint", "afterprint"]) {
  addEventListener(event, () => {
    document.documentElement.classList.toggle("paper", event === "beforeprint");
    fit();
  });
}
for (const [name, value] of new URLSearchParams(location.search)) choose(name, value);
showViews();
