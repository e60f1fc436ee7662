"use strict";
{
  const everyone = JSON.parse(document.getElementById("everyone").textContent);
  const unpack = (text, Kind) => new Kind(Uint8Array.from(atob(text), char => char.charCodeAt(0)).buffer);
  const form = document.querySelector("#search form"), found = document.getElementById("found");
  let settings;

  function element(tag, text) {
    return Object.assign(document.createElement(tag), {textContent: text});
  }

  function standing(setting, person) {
    const place = setting.who.indexOf(person), certified = setting.certified[place + 1];
    return `${setting.name}: rank ${(place + 1).toLocaleString("en")} of ${setting.who.length.toLocaleString("en")}. `
      + `Estimated risk ${(setting.risk[place] / 100).toFixed(2)}, estimated gain ${(setting.gain[place] / 10).toFixed(1)} points. `
      + (certified ? `Certified risk at least ${certified}.` : "Did not play the confirming games.");
  }

  function search(id) {
    settings ??= everyone.settings.map(each => (
      {...each, who: unpack(each.who, Int32Array), risk: unpack(each.risk, Int16Array), gain: unpack(each.gain, Int16Array)}));
    const folded = id.trim().toLowerCase();
    let person = everyone.ids.indexOf(id);
    if (person < 0) person = everyone.ids.findIndex(each => each.toLowerCase() === folded);
    if (person < 0) {
      const sample = everyone.sampled ? " The census is of a sample, so they may just not have been drawn: --train-size all takes everyone." : "";
      return found.replaceChildren(element("p", `Nobody in this census has the id “${id}”.${sample}`));
    }
    const list = document.createElement("ul");
    list.append(...settings.map(each => element("li", standing(each, person))));
    found.replaceChildren(element("bdi", everyone.ids[person]), list);
  }

  form.addEventListener("submit", event => {
    event.preventDefault();
    search(form.elements.person.value);
  });
  document.addEventListener("click", ({target}) => {
    const setting = target.closest("a[data-setting]")?.dataset.setting, picker = document.querySelector("select[name=setting]");
    if (setting && picker.value !== setting) Object.assign(picker, {value: setting}).dispatchEvent(new Event("change", {bubbles: true}));
  });

  for (const link of document.querySelectorAll("a[data-person]")) {
    link.addEventListener("click", () => search(form.elements.person.value = link.dataset.person));
  }
}
