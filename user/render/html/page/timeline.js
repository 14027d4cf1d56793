
// Pins in time, on a canvas. Times here are microseconds from the start of each recording.

const AXIS_HEIGHT = 22;
const SHORTEST_VIEW = 100;

function readMarks(marks) {
  return marks.map(([start, length, held, pins, site, mixed, task]) => ({
    start, end: start + length, held, pins, mixed, site: data.sites[site], task: data.tasks[task],
  }));
}

/** For each process, a lane of the intervals with every carrier held, then one for each carrier. */
function processLanes() {
  return data.processes.flatMap((process, index) => {
    const carriers = data.carriers.filter((carrier) => carrier.process === index)
      .map((carrier) => ({ label: carrier.name ?? `thread ${carrier.tid}`, marks: readMarks(carrier.marks) }));
    const label = data.processes.length > 1 ? process.title : "All carriers held";
    return carriers.length ? [{ label, marks: readMarks(process.allHeld), spans: carriers.length }, ...carriers] : [];
  });
}

function markText({ lane, mark }) {
  const when = `at ${(mark.start / 1e6).toFixed(3)} s`;
  const held = duration(mark.held * 1e3);
  const merged = (one, many) => mark.pins === 1 ? `${one} ${held} ${when}`
    : `${count(mark.pins)} ${many}, ${held} in all, within ${duration((mark.end - mark.start) * 1e3)} ${when}`;
  if (lane.spans) return merged("Every carrier held for", "intervals with every carrier held");
  const site = mark.site ? `${mark.site.reason} in ${mark.site.title}` : "a site that is not on this page";
  return `${merged("Pinned for", "pins")}\n${mark.mixed ? "Several sites; the longest pin is " : ""}${site}\n` +
    (mark.task ? `${mark.task} on ${lane.label}` : lane.label);
}

class Timeline {
  constructor(canvas) {
    this.canvas = canvas;
    this.context = canvas.getContext("2d");
    this.lanes = processLanes();
    this.laneHeight = this.lanes.length > 24 ? 15 : 24;
    this.pins = this.lanes.filter((lane) => !lane.spans)
      .flatMap((lane) => lane.marks.map((mark) => ({ lane, mark })))
      .sort((a, b) => a.mark.start - b.mark.start);
    this.length = this.pins.reduce((end, { mark }) => Math.max(end, mark.end),
      Math.max(SHORTEST_VIEW, ...data.processes.map((process) => process.length / 1e3)));
    if (data.merged) this.lanes.unshift(this.siteLane = { label: "Selected site", marks: [] });
    this.current = null; // the pin that the keyboard is on
    this.drag = null;
    this.from = 0;
    this.span = this.length;
  }

  get gutter() { return Math.min(200, this.canvas.clientWidth / 3); }
  get scale() { return (this.canvas.clientWidth - this.gutter) / this.span; }
  timeAt(x) { return this.from + (x - this.gutter) / this.scale; }
  top(lane) { return AXIS_HEIGHT + this.lanes.indexOf(lane) * this.laneHeight; }

  view(from, span) {
    this.span = clamp(span, SHORTEST_VIEW, this.length);
    this.from = clamp(from, 0, this.length - this.span);
    this.draw();
  }

  pan(share) { this.view(this.from + share * this.span, this.span); }

  zoom(factor, around = this.current?.mark.start ?? this.from + this.span / 2) {
    const span = clamp(this.span / factor, SHORTEST_VIEW, this.length);
    const share = clamp((around - this.from) / this.span, 0, 1);
    this.view(this.from + share * (this.span - span), span);
  }

  select(site) {
    if (this.siteLane) this.siteLane.marks = readMarks(site?.marks ?? []);
    this.draw();
  }

  /** Moves to the next or the previous pin, of the selected site if there is one. */
  step(by) {
    const pins = this.pins.filter(({ mark }) => !selection.site || mark.site === selection.site);
    const at = pins.indexOf(this.current);
    const inView = Math.max(0, pins.findIndex(({ mark }) => mark.end >= this.from));
    this.current = pins[at < 0 ? inView : clamp(at + by, 0, pins.length - 1)] ?? null;
    if (!this.current) return;
    const { start } = this.current.mark;
    const box = this.canvas.parentElement;
    const top = this.top(this.current.lane);
    byId("pin-status").textContent = markText(this.current).replaceAll("\n", " · ");
    box.scrollTop = clamp(box.scrollTop, top + this.laneHeight - box.clientHeight, top - AXIS_HEIGHT);
    this.view(start < this.from || start > this.from + this.span ? start - this.span / 2 : this.from, this.span);
  }

  pinAt(x, y) {
    const lane = this.lanes[Math.floor((y - AXIS_HEIGHT) / this.laneHeight)];
    if (!lane || x < this.gutter) return null;
    const time = this.timeAt(x);
    const distance = (mark) => Math.max(mark.start - time, time - mark.end, 0);
    const mark = lane.marks.reduce((best, next) => distance(next) < distance(best) ? next : best, lane.marks[0]);
    return mark && distance(mark) * this.scale <= 3 ? { lane, mark } : null;
  }

  draw() {
    const { canvas, context } = this;
    const style = getComputedStyle(canvas);
    const colours = {};
    const height = AXIS_HEIGHT + this.lanes.length * this.laneHeight;
    const density = Math.min(devicePixelRatio, 16000 / height); // browsers bound a canvas's size

    this.colour = (name) => colours[name] ??= style.getPropertyValue(`--${name}`);
    canvas.style.height = `${height}px`;
    canvas.width = canvas.clientWidth * density;
    canvas.height = height * density;
    context.scale(density, density);
    context.font = `${this.laneHeight > 20 ? 12 : 11}px ${style.fontFamily}`;
    context.textBaseline = "middle";
    this.lanes.forEach((lane) => this.drawLabel(lane));
    this.drawAxis(height);
    this.lanes.forEach((lane) => this.drawMarks(lane));
    this.drawCursors(height);
    byId("time-range").value = `${duration(this.span * 1e3)} from ${(this.from / 1e6).toFixed(3)} s`;
  }

  drawLabel(lane) {
    const { context, gutter } = this;
    let label = lane.label.slice(0, 60);
    // Carriers' names tend to differ at the end, and those of processes at the start.
    while (label.length > 2 && context.measureText(label).width > gutter - 12)
      label = lane.spans ? `${label.slice(0, -2)}…` : `…${label.slice(2)}`;
    context.fillStyle = this.colour(lane.spans ? "soft" : "ink");
    context.fillText(label, 0, this.top(lane) + this.laneHeight / 2);
    context.fillStyle = this.colour("well");
    if (!lane.spans) context.fillRect(gutter, this.top(lane) + 2, this.canvas.clientWidth, this.laneHeight - 4);
  }

  drawAxis(height) {
    const { context, gutter, scale } = this;
    const power = 10 ** Math.floor(Math.log10(100 / scale));
    const tick = [1, 2, 5, 10].map((factor) => factor * power).find((time) => time * scale >= 100);
    const decimals = clamp(6 - Math.floor(Math.log10(tick)), 0, 6);
    for (let time = Math.ceil(this.from / tick) * tick; time < this.from + this.span; time += tick) {
      const x = Math.round(gutter + (time - this.from) * scale);
      context.fillStyle = this.colour("line");
      context.fillRect(x, 2, 1, height);
      context.fillStyle = this.colour("soft");
      if (x + 60 < this.canvas.clientWidth) context.fillText(`${(time / 1e6).toFixed(decimals)} s`, x + 5, AXIS_HEIGHT / 2);
    }
  }

  /** A mark's left edge and width, cut to the view; null if it is outside. */
  extents() {
    const { gutter, scale, from, span } = this;
    return ({ start, end }) => {
      if (end < from || start > from + span) return null;
      const left = Math.max(start - from, 0) * scale;
      return [gutter + left, Math.max(Math.min(end - from, span) * scale - left, 1)];
    };
  }

  drawMarks(lane) {
    const { context, laneHeight } = this;
    const top = this.top(lane);
    const extentOf = this.extents();
    for (const mark of lane.marks) {
      const extent = extentOf(mark);
      if (!extent) continue;
      const [x, width] = extent;
      const fill = mark.pins === 1 ? 1 : clamp(mark.held / (mark.end - mark.start), 0.35, 1);
      const faded = !lane.spans && selection.site && (mark.mixed || mark.site !== selection.site);
      context.fillStyle = this.colour(lane.spans ? "bad" : mark.site?.reason ?? "UNKNOWN");
      context.globalAlpha = fill * (faded ? 0.18 : 1);
      if (lane.spans) {
        context.fillRect(x, top + laneHeight / 2 - 3, width, 6);
        context.globalAlpha = fill * 0.1;
        context.fillRect(x, top + laneHeight / 2, width, laneHeight * (lane.spans + 0.5));
      } else {
        // A sliver of background keeps pins that follow at once apart.
        context.fillRect(x, top + 2, width > 4 && mark.pins === 1 ? width - 1 : width, laneHeight - 4);
      }
    }
    context.globalAlpha = 1;
  }

  drawCursors(height) {
    const { context, current, drag } = this;
    const extent = current && this.extents()(current.mark);
    context.strokeStyle = this.colour("ink");
    context.lineWidth = 2;
    if (extent) context.strokeRect(extent[0] - 1, this.top(current.lane) + 1, extent[1] + 2, this.laneHeight - 2);
    context.fillStyle = this.colour("accent");
    context.globalAlpha = 0.2;
    if (drag) context.fillRect(drag.from, 0, drag.to - drag.from, height);
  }
}

function bindTimelinePointer(timeline) {
  const { canvas } = timeline;
  const xOf = (event) => clamp(event.offsetX, timeline.gutter, canvas.clientWidth);

  canvas.onpointerdown = (event) => {
    if (event.button !== 0) return;
    timeline.drag = { from: xOf(event), to: xOf(event) };
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = (event) => {
    const pin = timeline.drag ? null : timeline.pinAt(event.offsetX, event.offsetY);
    if (pin) showTooltip(markText(pin), event.clientX, event.clientY);
    else hideTooltip();
    if (!timeline.drag) return;
    timeline.drag.to = xOf(event);
    timeline.draw();
  };
  canvas.onpointerup = (event) => {
    if (!timeline.drag) return;
    const { from, to } = timeline.drag;
    timeline.drag = timeline.current = null;
    if (Math.abs(to - from) > 4) timeline.view(timeline.timeAt(Math.min(from, to)), Math.abs(to - from) / timeline.scale);
    else selection.set(timeline.pinAt(event.offsetX, event.offsetY)?.mark.site);
  };
  canvas.onpointercancel = () => { timeline.drag = null; };
  canvas.onpointerleave = hideTooltip;
  // A plain turn of the wheel is left to scroll the page. A pinch comes with ctrlKey set.
  canvas.addEventListener("wheel", (event) => {
    if (event.ctrlKey || event.metaKey) timeline.zoom(Math.exp(-event.deltaY / 200), timeline.timeAt(xOf(event)));
    else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) timeline.pan(event.deltaX / canvas.clientWidth);
    else return;
    event.preventDefault();
  }, { passive: false });
}

function showTimeline() {
  const timeline = new Timeline(byId("lanes"));
  const actions = {
    "pan-left": () => timeline.pan(-0.25),
    "pan-right": () => timeline.pan(0.25),
    "zoom-in": () => timeline.zoom(2),
    "zoom-out": () => timeline.zoom(0.5),
    "zoom-all": () => timeline.view(0, Infinity),
  };
  const drawn = sum(timeline.pins, ({ mark }) => mark.pins);

  for (const [id, action] of Object.entries(actions)) byId(id).onclick = action;
  onKeys(timeline.canvas, {
    ArrowLeft: actions["pan-left"], ArrowRight: actions["pan-right"], 0: actions["zoom-all"],
    "+": actions["zoom-in"], "=": actions["zoom-in"], "-": actions["zoom-out"],
    n: () => timeline.step(1), p: () => timeline.step(-1),
    Enter: () => selection.set(timeline.current?.mark.site),
  });
  bindTimelinePointer(timeline);
  selection.watch((site) => timeline.select(site));
  addEventListener("resize", () => timeline.draw());
  addEventListener("themechange", () => timeline.draw());

  byId("legend").append(...[...new Set(data.sites.map((site) => site.reason))]
    .map((reason) => span("", dot(reason), reason)), span("", dot("bad"), "all carriers held"));
  byId("timeline-note").textContent = [
    data.merged && `To keep this page small, ${quantity(drawn, "pin")} are merged into ` +
      `${quantity(timeline.pins.length, "mark")}. A merged mark has the colour of its longest pin, and is ` +
      "paler the less of it was pinned; the top lane shows the selected site alone. Counts and totals are exact. " +
      "For each pin of an interval, make the report again with --from and --to.",
    leftOut(drawn, data.totals.pins, "pins"),
    data.totals.sessions > 1 && "Each recording is drawn from its own start.",
  ].filter(Boolean).join(" ");
}
