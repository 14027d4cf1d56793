
// Where tasks waited, from --tasks.

function showWaits() {
  const { list, count: total, account } = data.waits;
  const most = Math.max(...list.map((wait) => wait.total));
  const percentile = (title, key) => numeric(title, (wait) => wait[key], (ns) => ns === null ? "–" : duration(ns));
  const { table } = sortableTable([
    {
      title: "Waiting for",
      value: (wait) => wait.title,
      className: "wide",
      show: (wait) => [wait.title, " ", wait.sampled && span("tag", "sampled"),
        wait.frame >= 0 && element("code", { className: "soft" }, " ", frameText(frames[wait.frame]))],
    },
    {
      title: [dot("NATIVE"), "carrier free  ", dot("MONITOR"), "pinned"],
      show: (wait) => meter([["waited", wait.total - wait.pinned], ["pinned", wait.pinned]], most),
    },
    { ...numeric("Total", (wait) => wait.total), show: (wait) => (wait.sampled ? "≈ " : "") + duration(wait.total) },
    { ...numeric("Waits", (wait) => wait.count), show: (wait) => (wait.sampled ? "≥ " : "") + count(wait.count) },
    percentile("p50", "p50"), percentile("p99", "p99"), percentile("Longest", "longest"),
    numeric("Most waiting", (wait) => wait.peakWaiters, count),
    {
      ...numeric("Permits used", (wait) => wait.peakInUse),
      show: (wait) => wait.permits ? `${count(wait.peakInUse)} of ${count(wait.permits)}` : "–",
    },
  ], list.filter((wait) => wait.count || wait.permits));

  byId("waits").append(
    element("div", { className: "scroll" }, table),
    element("p", { className: "note" }, leftOut(list.length, total, "waits")),
    element("details", { className: "account" },
      element("summary", {}, "Locks held across waits, memory, overruns and the tree of tasks"),
      element("pre", { className: "scroll" }, account.join("\n").trim())));
}
