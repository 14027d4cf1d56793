
// A stack, innermost frame first, with the locks beside their holders.

function lockText(lock) {
  const taken = lock.takenAt < 0 ? "" : `, taken at ${frameText(frames[lock.takenAt])}`;
  return `holds ${lock.name ?? "an unnamed lock"}${taken}`;
}

/**
 * Cuts frames, innermost first, into [origin, frames] pieces. Those with an origin are the dull
 * middle of a run of runtime or library frames, to be folded; the rest have null.
 */
function foldFrames(items, originOf) {
  const pieces = [];
  for (let start = 0, end = 1; start < items.length; start = end++) {
    const origin = originOf(items[start]);
    while (end < items.length && originOf(items[end]) === origin) end++;
    // Where a run meets other code, its frame says what was called, or who called.
    const from = start + (origin === "library" ? 1 : 0);
    const to = end - (end < items.length ? 1 : 0);
    if (origin === "app" || to - from < 2) pieces.push([null, items.slice(start, end)]);
    else pieces.push([null, items.slice(start, from)], [origin, items.slice(from, to)], [null, items.slice(to, end)]);
  }
  return pieces;
}

function stackView(stack) {
  const view = element("div", { className: "stack" });
  const firstApp = stack.frames.findIndex((index) => frames[index].origin === "app");
  const lines = stack.frames.map((index, depth) => ({
    ...frames[index], first: depth === firstApp, locks: stack.locks.filter((lock) => lock.holder === depth),
  }));
  const lineView = (line) => element("div", { className: `${line.origin} ${line.first ? "first" : ""}` },
    line.name, " ", span("soft", line.place), line.locks.flatMap((lock) => [" ", element("mark", {}, lockText(lock))]));

  for (const [origin, piece] of foldFrames(lines, (line) => line.locks.length ? "app" : line.origin)) {
    if (origin) view.append(element("details", {}, element("summary", {}, quantity(piece.length, `${origin} frame`)), piece.map(lineView)));
    else view.append(...piece.map(lineView));
  }
  for (const lock of stack.locks.filter(({ holder }) => !(holder in stack.frames)))
    view.append(element("div", {}, element("mark", {}, lockText(lock))));
  if (stack.missing) view.append(element("div", { className: "soft" }, `(${stack.missing})`));
  return view;
}
