
// A stack, innermost frame first, with the locks beside their holders.

function lockText(lock) {
  const taken = lock.takenAt < 0 ? "" : `, taken at ${frameText(frames[lock.takenAt])}`;
  return `holds ${lock.name ?? "an unnamed lock"}${taken}`;
}

function stackView(stack) {
  const view = element("div", { className: "stack" });
  const firstApp = stack.frames.findIndex((index) => frames[index].origin === "app");
  let run = [];

  // Of a run of runtime frames, the one that other code called says enough.
  function endRun(keepLast) {
    const kept = keepLast ? run.splice(-1) : [];
    if (run.length > 1)
      run = [element("details", {}, element("summary", {}, quantity(run.length, "runtime frame")), run)];
    view.append(...run, ...kept);
    run = [];
  }

  stack.frames.forEach((index, depth) => {
    const frame = frames[index];
    const locks = stack.locks.filter((lock) => lock.holder === depth);
    const line = element("div", { className: `${frame.origin} ${depth === firstApp ? "first" : ""}` },
      frame.name, " ", span("soft", frame.place),
      locks.flatMap((lock) => [" ", element("mark", {}, lockText(lock))]));
    if (frame.origin === "runtime" && locks.length === 0) {
      run.push(line);
    } else {
      endRun(true);
      view.append(line);
    }
  });
  endRun(false);
  for (const lock of stack.locks.filter(({ holder }) => !(holder in stack.frames)))
    view.append(element("div", {}, element("mark", {}, lockText(lock))));
  if (stack.missing) view.append(element("div", { className: "soft" }, `(${stack.missing})`));
  return view;
}
