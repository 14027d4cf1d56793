
// What the page adds to the verdict: whose it is, and the main figures.

function decorateVerdict() {
  const { totals } = data;
  // A launcher, such as a shell or Maven, has no carriers.
  const first = data.processes[data.carriers[0]?.process ?? 0];
  const more = totals.processes > 1 ? ` and ${count(totals.processes - 1)} more` : "";
  const subject = first ? `${first.title}${more} · ${first.host ?? "unknown host"} · ${date(first.began)}` : "";
  const figures = [
    ["Pins", count(totals.pins)],
    ["Pinned time", duration(totals.pinned)],
    ["Longest pin", duration(totals.longest)],
    ["All carriers held", duration(totals.allHeld), totals.allHeld > 0],
    ["Queued behind pins", totals.peakQueued === null ? "unknown" : `${totals.peakQueued ? "up to " : ""}${count(totals.peakQueued)}`],
    ["Traced", duration(totals.traced)],
  ];

  if (first?.name) document.title = `${first.name} · pinsnoop report`;
  const word = byId("subject").firstChild;
  byId("verdict").className = `${word.textContent.toLowerCase()} tone-${word.className}`;
  byId("subject").append(subject);
  byId("verdict").append(element("dl", { id: "figures" }, figures.map(([name, value, bad]) => element("div", {},
    element("dt", {}, name), element("dd", { className: bad ? "bad" : "" }, value)))));
}
