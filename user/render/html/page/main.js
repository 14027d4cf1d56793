
// Puts the page together.

function setTheme(dark) {
  document.documentElement.classList.toggle("dark", dark);
  byId("theme").textContent = dark ? "Light" : "Dark";
  byId("theme").onclick = () => setTheme(!dark);
  dispatchEvent(new Event("themechange"));
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
prefersDark.onchange = () => setTheme(prefersDark.matches);
setTheme(prefersDark.matches);

showVerdict();
for (const [id, present, show] of [
  ["sites", data.sites.length, showSites],
  ["timeline", data.sites.length, showTimeline],
  ["flame", data.sites.length, showFlame],
  ["graphs", data.graphs.length, showGraphs],
  ["waits", data.waits, showWaits],
  ["carriers", data.carriers.length, showCarriers],
  ["recording", true, showRecording],
]) {
  if (present) show();
  else byId(id).remove();
}
byId("contents").append(...[...document.querySelectorAll("section:has(h2)")].map((section) =>
  element("a", { href: `#${section.id}` }, section.querySelector("h2").textContent)));

// A link that ends in #site=ID opens with that site selected.
function followLink() {
  const site = data.sites.find(({ id }) => location.hash === `#site=${id}`);
  if (site) selection.set(site);
}
followLink();
addEventListener("hashchange", followLink);

selection.watch((site) => Object.assign(byId("selection"), {
  hidden: !site, textContent: site ? `✕ ${site.title}` : "", onclick: () => selection.set(null),
}));
addEventListener("keydown", (event) => {
  if (event.key === "Escape") selection.set(null);
  if (event.key === "/" && event.target !== byId("search")) {
    event.preventDefault();
    byId("search")?.focus();
  }
});
