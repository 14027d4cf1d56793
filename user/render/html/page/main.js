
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

// The sections of page.html are views that take the place of a section of the document.
const views = {
  sites: { sites: showSites, timeline: showTimeline, flame: showFlame },
  graphs: { graphs: () => data.graphs.forEach(showGraph) },
};
const used = new Set(data.sections.map(({ view }) => view));
const parts = (view) => Object.keys(views[view]).map(byId);

document.querySelector("main").replaceChildren(...new Set(data.sections.flatMap((block) =>
  block.view ? parts(block.view) : childViews({ children: [block] }))));
decorateVerdict();
for (const view of Object.keys(views).filter((name) => used.has(name)))
  Object.values(views[view]).forEach((show) => show());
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
