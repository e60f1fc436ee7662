"use strict";
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const LONG_ON_PAPER = 24;
// A page in a sandboxed frame, as in MLflow, may not change its address.
const ownsAddress = self === top;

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

// A copy of a table with only those columns, for paper.
function partOf(table, columns) {
  const part = table.cloneNode(true);
  for (const heading of all("th", part)) heading.replaceChildren(heading.textContent);
  for (const row of part.rows) row.replaceChildren(...columns.map(column => row.cells[column]));
  for (const cell of all("th, td", part)) cell.classList.toggle("long", cell.textContent.length > LONG_ON_PAPER);
  return part;
}

// Runs of neighbouring columns that fit the room. Each starts with the first column, which names the rows.
function runsOf(widths, room) {
  const runs = [[0]];
  for (let column = 1; column < widths.length; column++) {
    const used = runs.at(-1).reduce((sum, each) => sum + widths[each], 0);
    if (used + widths[column] > room && runs.at(-1).length > 1) runs.push([0]);
    runs.at(-1).push(column);
  }
  return runs;
}

// Paper cannot scroll, so a wide table is continued below itself.
function layOnPaper(table) {
  const parts = Object.assign(document.createElement("div"), {className: "parts"});
  const narrowest = partOf(table, all("th", table).map(heading => heading.cellIndex));
  narrowest.style.width = "min-content";
  parts.append(narrowest);
  table.closest(".scroll").after(parts);
  const widths = all("th", narrowest).map(heading => heading.getBoundingClientRect().width);
  // The least room that needs no further part makes the parts about equally wide.
  let room = parts.clientWidth;
  const count = runsOf(widths, room).length;
  while (room > 0 && runsOf(widths, room - 10).length === count) room -= 10;
  parts.replaceChildren(...runsOf(widths, room).map(columns => partOf(table, columns)));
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

function addressWith(choices) {
  const address = new URL(location);
  for (const [name, value] of Object.entries(choices)) address.searchParams.set(name, value);
  return address;
}

// "male" starts no word of "female". Scripts without capitals, such as Chinese, may start a word anywhere.
function startsAWord(wanted, text) {
  const letter = /[\p{LC}\p{M}\p{N}]/u;
  for (let at = text.indexOf(wanted); at >= 0; at = text.indexOf(wanted, at + 1)) {
    if (at === 0 || !letter.test(text[at - 1]) || !letter.test(wanted[0])) return true;
  }
  return false;
}

// The best kind of match wins: the whole first cell, then any whole name, then the start of a word.
function matching(rows, wanted) {
  if (!wanted) return rows;
  const names = row => all("td:first-child, .name", row).map(cell => cell.textContent.trim().toLowerCase());
  const kinds = [
    row => names(row)[0] === wanted,
    row => names(row).includes(wanted),
    row => names(row).some(name => startsAWord(wanted, name)),
  ];
  return kinds.map(kind => rows.filter(kind)).find(found => found.length) ?? [];
}

function filter(box, text) {
  const rows = all("tbody tr", box), wanted = text.trim().toLowerCase();
  const found = new Set(matching(rows, wanted));
  rows.forEach(row => row.hidden = !found.has(row));
  box.classList.toggle("filtered", Boolean(wanted));
  const status = box.querySelector("[role=status]");
  if (status) status.textContent = wanted && `${found.size} of ${rows.length} rows`;
}

function findUser(user) {
  const input = document.querySelector("#users .shown .find input");
  if (input) filter(input.closest(".table"), input.value = user);
}

// The id goes into the history's state and not the address, which may be passed on.
function showUser(link) {
  const choices = JSON.parse(link.dataset.when), address = addressWith(choices);
  address.hash = link.hash;
  if (ownsAddress) history.pushState({user: link.dataset.user}, "", address);
  for (const [name, value] of Object.entries(choices)) choose(name, value);
  showViews();
  findUser(link.dataset.user);
  document.querySelector("#users .shown .scroll").focus({preventScroll: true});
  document.getElementById("users").scrollIntoView();
}

// A list that the address does not name goes back to where the page opened.
function showAddress() {
  for (const option of all("option[selected]")) option.selected = true;
  for (const [name, value] of new URLSearchParams(location.search)) choose(name, value);
  showViews();
  findUser(history.state?.user ?? "");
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

document.addEventListener("click", event => {
  const {target} = event;
  if (target.closest("th")) sortBy(target.closest("th"));
  if (target.matches(".more button")) unfold(target.closest(".table"));
  if (target.closest("a[data-user]")) {
    event.preventDefault();
    showUser(target.closest("a[data-user]"));
  }
});
document.addEventListener("input", ({target}) => {
  if (target.closest(".find")) filter(target.closest(".table"), target.value);
});
document.addEventListener("change", ({target}) => {
  if (!target.matches("select")) return;
  choose(target.name, target.value);
  if (ownsAddress) history.replaceState(null, "", addressWith({[target.name]: target.value}));
  showViews();
});
addEventListener("resize", fit);
for (const event of ["beforeprint", "afterprint"]) {
  addEventListener(event, () => {
    document.documentElement.classList.toggle("paper", event === "beforeprint");
    all(".parts").forEach(parts => parts.remove());
    if (event === "beforeprint") all(".scroll table:has(th)").forEach(layOnPaper);
    fit();
  });
}
if (ownsAddress) addEventListener("popstate", showAddress);
showAddress();
