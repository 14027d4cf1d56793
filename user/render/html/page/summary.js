
// The verdict, the carriers and the facts of the recording.

function showVerdict() {
  const { verdict, totals } = data;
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
  byId("verdict").className = verdict.severity;
  byId("subject").append(element("strong", {}, verdict.severity), subject);
  byId("headline").textContent = verdict.headline;
  byId("details").append(...verdict.details.map((detail) => element("li", {}, detail)));
  byId("caveats").append(...verdict.caveats.map((caveat) => element("li", {}, caveat)));
  byId("figures").append(...figures.map(([name, value, bad]) => element("div", {},
    element("dt", {}, name), element("dd", { className: bad ? "bad" : "" }, value))));
}

function leftOut(shown, total, noun) {
  return shown < total ? `This page has room for ${count(shown)} of the ${count(total)} ${noun}.` : "";
}

function showCarriers() {
  const whole = (carrier) => carrier.running + carrier.pinned + carrier.idle + carrier.other;
  const share = (title, state) => ({
    ...numeric(title, (carrier) => carrier[state]),
    show: (carrier) => [duration(carrier[state]), span("soft", ` ${percent(carrier[state], whole(carrier))}`)],
  });
  const { table } = sortableTable([
    ...data.processes.length > 1
      ? [{ title: "Process", value: (carrier) => data.processes[carrier.process].title }] : [],
    { title: "Carrier", value: (carrier) => carrier.name ?? "" },
    numeric("Thread", (carrier) => carrier.tid, String),
    {
      title: [dot("MONITOR"), "pinned  ", dot("CPU"), "running  ", dot("UNKNOWN"), "other"],
      className: "wide",
      show: (carrier) => meter(["pinned", "running", "other"].map((state) => [state, carrier[state]]), whole(carrier)),
    },
    numeric("Pins", (carrier) => carrier.pins, count),
    share("Pinned", "pinned"), share("Running", "running"), share("Idle", "idle"), share("Other", "other"),
  ], data.carriers);

  byId("carriers").append(element("div", { className: "scroll" }, table),
    element("p", { className: "note" }, leftOut(data.carriers.length, data.totals.carriers, "carriers")));
}

function showRecording() {
  byId("recording").append(facts(data.recording));
}
