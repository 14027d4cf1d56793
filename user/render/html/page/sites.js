
// The table of sites, and the details of one.

const siteName = (site) => frames[site.frame]?.name ?? site.title;

function siteCell(site) {
  const place = frames[site.frame]?.place;
  return [
    element("code", { title: site.title }, siteName(site)),
    element("small", { className: "clip" }, dot(site.reason), site.reason, " ",
      site.startup && span("tag", "start-up"), site.ongoing > 0 && span("tag bad", "never ended"),
      place ? ` · ${place}` : ""),
  ];
}

function showSiteDetail(site) {
  byId("site-detail").replaceChildren(blockViews.entry(site.entry));
  byId("site-detail").scrollTop = 0;
}

function searchText(site) {
  const texts = site.entry.children.filter(({ id }) => id !== "advice").flatMap((block) =>
    block.stack ? block.stack.frames.map((index) => frameText(frames[index])) : block.text);
  return [site.id, site.title, site.reason, ...texts].join("\n").toLowerCase();
}

function searchSites(rows) {
  const terms = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  for (const [site, row] of rows)
    row.hidden = !terms.every((term) => (site.text ??= searchText(site)).includes(term));
  const shown = [...rows.values()].filter((row) => !row.hidden);
  setTabStop(byId("site-list"), shown[0]);
  byId("sites-note").textContent = (terms.length ? `${count(shown.length)} of ${quantity(rows.size, "site")} match. ` : "") +
    leftOut(rows.size, data.totals.sites, "sites, those that rank highest");
}

function showSites() {
  const list = byId("site-list");
  const { table, rows } = sortableTable([
    { title: "#", value: (site) => site.rank + 1, className: "soft" },
    { title: "Site", value: siteName, show: siteCell, className: "wide" },
    numeric("Pins", (site) => site.count, count),
    { ...numeric("Total", (site) => site.total), show: (site) => (site.atLeast ? "≥ " : "") + duration(site.total) },
    numeric("p50", (site) => site.p50),
    numeric("p99", (site) => site.p99),
    numeric("Longest", (site) => site.longest),
    numeric("All held", (site) => site.allHeld, (ns) => ns ? duration(ns) : "–"),
  ], data.sites);

  function step(by) {
    const shown = [...table.tBodies[0].rows].filter((row) => !row.hidden);
    const row = shown[clamp(shown.indexOf(document.activeElement) + by, 0, shown.length - 1)];
    row?.focus();
    row?.click();
  }

  for (const [site, row] of rows) {
    Object.assign(row, { tabIndex: -1, className: site.startup ? "startup" : "" });
    row.onclick = () => selection.set(site);
  }
  list.append(table);
  onKeys(table.tBodies[0], {
    ArrowDown: () => step(1), ArrowUp: () => step(-1), Enter: () => step(0), " ": () => step(0),
    Home: () => step(-Infinity), End: () => step(Infinity),
  });
  onKeys(byId("search"), { ArrowDown: () => step(1), Enter: () => step(1) });
  byId("search").oninput = () => searchSites(rows);
  searchSites(rows);

  selection.watch((selected) => {
    for (const [site, row] of rows) row.ariaCurrent = String(site === selected);
    showSiteDetail(selected ?? data.sites[0]);
    const row = rows.get(selected);
    if (!row || row.hidden) return;
    setTabStop(list, row);
    // Not scrollIntoView(), which would take the page away from where the site was picked.
    const below = row.getBoundingClientRect().bottom - list.getBoundingClientRect().top;
    list.scrollTop += below - clamp(below, row.offsetHeight + table.tHead.offsetHeight, list.clientHeight);
  });
}
