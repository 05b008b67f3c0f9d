import { Viewer } from "./viewer.js";

const REACH_PX = 9, MOST_MASKS_FETCHED = 40;
const HINTS = {
  track: "Click a berry, then step through the dates. Where it is missed or wrong, click it. Shift-click adds a point to its mask.",
  berry: "Click every berry. Click a proposal to accept it; right-click to remove it, or any click.",
  background: "Click a leaf or a neighbour that a mask takes in.",
  tile: "Click two opposite corners, click out the berries between them, then mark the tile complete.",
  card: "Click the four corners of the card.",
};
const $ = (id) => document.getElementById(id);
const viewer = new Viewer((point, event) => attempt(() => clickAt(point, event)));
const chosen = { track: null, click: null, corners: [], tile: null };
const masks = new Map();
let season, photo, view = { marks: [], tracks: [], proposals: [] }, queue = Promise.resolve(), fetchingMasks = false;

async function ask(name, query = {}, body = null) {
  const method = ["season", "view"].includes(name) ? "GET" : "POST";
  const response = await fetch(`api/${name}?${new URLSearchParams(query)}`, { method, body: body && JSON.stringify(body) })
    .catch(() => { throw new Error("The server does not answer, so nothing is saved. Start tlt review again."); });
  const answer = await response.json().catch(() => ({ error: "The server failed. Its console says why." }));
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

function say(text, isError = false) {
  $("status").textContent = text;
  $("status").className = isError ? "error" : "";
}

// One at a time, so that quick clicks are saved in their order.
function attempt(work) {
  queue = queue.then(work).catch((error) => say(error.message, true));
}

const tool = () => document.querySelector("[name=tool]:checked").value;
const plotOf = ({ plot, kind }) => (kind === "card" ? "(cards)" : plot ?? "(no plot)") + (kind === "drone" ? ", drone" : "");
const plots = () => [...new Set(season.photos.map(plotOf))];
const series = (plot = plotOf(photo)) => season.photos.filter((other) => plotOf(other) === plot);

function useTool(name) {
  document.querySelector(`[name=tool][value=${name}]`).checked = true;
  chosen.corners = [];
  draw();
}

function fill(select, entries, value) {
  select.replaceChildren(...entries.map(([own, text]) => new Option(text, own)));
  select.value = value;
}

async function loadSeason(path, query) {
  season = await ask("season", query);
  document.title = `${season.name}: review`;
  $("name").textContent = season.name;
  $("read-only").hidden = !($("read-only").textContent = season.read_only ?? "");
  $("report").hidden = !season.has_report;
  $("plot-names").replaceChildren(...[...new Set(season.photos.map(({ plot }) => plot))].filter(Boolean).map((plot) => new Option(plot)));
  await open(season.photos.find((other) => other.path === path) ?? season.photos[0]);
}

async function open(next) {
  if (next.path !== photo?.path) {
    viewer.show(next);
    Object.assign(chosen, { click: null, corners: [], tile: null });
    if (!photo || plotOf(next) !== plotOf(photo)) {
      chosen.track = null;
      document.querySelector(`[value=${{ plot: "track", drone: "berry", card: "card" }[next.kind]}][name=tool]`).checked = true;
    }
  }
  photo = next;
  history.replaceState(null, "", `#${encodeURIComponent(photo.path)}`);
  fill($("plots"), plots().map((plot) => [plot, plot]), plotOf(photo));
  fill($("photos"), series().map(({ path, date, status }) =>
    [path, `${date ?? "no date"}${status === "ok" ? "" : ` (${status})`}  ${path.split("/").pop()}`]), photo.path);
  $("about").textContent = photo.path + (photo.status === "ok" ? "" : ` is not used: ${photo.reason}.`);
  $("exclude").firstChild.textContent = photo.status === "excluded" ? "Use photo again" : "Exclude photo";
  for (const name of ["plot", "date", "kind"]) $("form").elements[name].value = photo[name] ?? "";
  // What belongs to the last photo must not stay, if this one cannot be read.
  view = { marks: [], tracks: [], proposals: [] };
  try {
    view = await ask("view", { photo: photo.path });
  } finally {
    draw();
  }
  centreOnTrack();
  if (photo.status === "ok" && photo.kind !== "card") prepare(photo.path);
}

function prepare(path) {
  delete document.body.dataset.prepared;
  ask("prepare", { photo: path }).then(() => {
    if (path === photo.path) document.body.dataset.prepared = path;
    fetchMasks();
  }, (error) => say(error.message, true));
}

function centreOnTrack() {
  const track = view.tracks.find(({ name }) => name === chosen.track);
  if (track) viewer.centreOn(track.point);
}

// A mask depends on its track's other points, and on what is marked as no berry.
function maskKey(mark) {
  const others = view.marks.filter((other) => other.meaning === "background" || (mark.track && other.track === mark.track));
  return JSON.stringify([photo.path, mark.point, others.map(({ point }) => point)]);
}

async function fetchMasks() {
  if (fetchingMasks) return;
  fetchingMasks = true;
  try {
    for (let left = MOST_MASKS_FETCHED; left; left--) {
      const mark = view.marks.findLast((one) =>
        one.meaning === "berry" && !one.outline && !masks.has(maskKey(one)) && viewer.shows(one.point));
      if (!mark) break;
      const key = maskKey(mark), { outline, is_berry: isBerry } = await ask("mask", { photo: photo.path, click: mark.id });
      masks.set(key, outline);
      if (isBerry === false && mark.id === chosen.click) say("SAM 2 sees no berry there, so a small disc gives its colour.", true);
      draw();
    }
  } catch (error) {
    say(error.message, true);
  } finally {
    fetchingMasks = false;
  }
}

function draw() {
  if (!view.tracks.some(({ name }) => name === chosen.track)) chosen.track = null;
  for (const mark of view.marks) if (mark.meaning === "berry") mark.outline = masks.get(maskKey(mark)) ?? mark.outline;
  for (const track of view.tracks) track.isRotten = track.rotten_from !== null && track.rotten_from <= photo.date;
  viewer.draw(view, chosen);
  document.body.dataset.masks = view.marks.filter(({ outline }) => outline).length;
  fill($("tracks"), [["", "none"], ...view.tracks.map(({ name, state, rotten_from: rot }) =>
    [name, `${name}: ${state}${rot ? `, rotten from ${rot}` : ""}`])], chosen.track ?? "");
  $("hint").textContent = HINTS[tool()];
  const mark = chosenMark(), usable = {
    remove: mark, rot: chosen.track || mark?.meaning === "berry", hidden: chosen.track,
    accept: view.proposals.length, complete: chosen.tile, deselect: chosen.track || mark || chosen.tile || chosen.corners.length,
  };
  for (const [id, isUsable] of Object.entries(usable)) $(id).disabled = !isUsable;
}

const chosenMark = () => view.marks.find(({ id }) => id === chosen.click)
  ?? view.marks.find(({ track, meaning }) => track && track === chosen.track && meaning === "berry");

async function edit(action) {
  const answer = await ask("edit", {}, { photo: photo.path, ...action });
  say("Saved.");
  if (action.do === "photo") return loadSeason(photo.path);
  view = answer;
  const isAdded = ["berry", "track", "background"].includes(action.do);
  Object.assign(chosen, { track: answer.track, click: isAdded ? nearest(view.marks, action.points[0])?.id : null });
  if (action.do === "background") for (const mark of view.marks) if (!action.track || mark.track === action.track) delete mark.outline;
  draw();
  fetchMasks();
}

function encloses(outline, [x, y]) {
  return outline.reduce((inside, [x1, y1], index) => {
    const [x0, y0] = outline.at(index - 1);
    return inside !== (y0 > y !== y1 > y && x < x0 + (y - y0) * (x1 - x0) / (y1 - y0));
  }, false);
}

function nearest(things, point, byOutline = false) {
  const distance = (thing) => Math.hypot(...point.map((value, axis) => value - (thing.box ?? thing.point)[axis]));
  return things.filter((thing) => distance(thing) < Math.max(1, REACH_PX * viewer.pixelSize) || (byOutline && thing.outline && encloses(thing.outline, point)))
    .sort((a, b) => distance(a) - distance(b))[0];
}

async function clickAt(point, { type, shiftKey }) {
  const mark = nearest(view.marks, point, tool() !== "background"), proposal = nearest(view.proposals, point, true);
  const followed = nearest(view.tracks.filter(({ state }) => state === "followed"), point, true);
  const isPlacedHere = view.tracks.some(({ name, state }) => name === chosen.track && state === "clicked");
  if (type === "contextmenu") {
    if (mark) return edit({ do: "remove", click: mark.id });
    return proposal && edit({ do: "background", points: [proposal.point] });
  }
  if (tool() === "tile" || tool() === "card") return addCorner(point);
  if (shiftKey && chosen.track && tool() === "track") return edit({ do: "track", track: chosen.track, points: [point] });
  if (mark) return choose(mark.track, mark.id);
  if (tool() === "background") return edit({ do: "background", track: chosen.track, points: [point] });
  if (tool() === "berry") return followed ? choose(followed.name) : edit({ do: proposal ? "accept" : "berry", points: [proposal?.point ?? point] });
  // A track that has no click on this date is being corrected. Otherwise this is another berry.
  if (chosen.track && !isPlacedHere) return edit({ do: "track", track: chosen.track, points: [point] });
  return followed ? choose(followed.name) : edit({ do: "track", points: [point] });
}

function choose(track, click = null) {
  Object.assign(chosen, { track, click });
  draw();
}

async function addCorner(point) {
  const corners = chosen.corners = [...chosen.corners, point];
  if (tool() === "tile" && corners.length === 2) {
    chosen.tile = corners;
    return useTool("berry");
  }
  if (corners.length < 4) return draw();
  chosen.corners = [];
  await edit({ do: "photo", points: corners });
  say("Saved. The next run reads the card between those corners.");
}

async function undo(query) {
  const { path } = await ask("undo", query);
  await loadSeason(path);
  say("redo" in query ? "Done again." : "Undone.");
}

async function watchRun(query = {}) {
  let state = await ask("run", query);
  if (!state.doing) return;
  $("find").disabled = $("make").disabled = true;
  try {
    for (; state.doing; state = await ask("run")) {
      if ($("status").className !== "error") say(`Working: ${state.doing.replaceAll("_", " ")}…`);
      await new Promise((resolve) => setTimeout(resolve, 500));
    }
  } finally {
    $("find").disabled = $("make").disabled = false;
  }
  masks.clear();
  attempt(async () => {
    await loadSeason(photo.path, { again: "" });
    say(state.error ?? "Up to date.", state.error !== null);
  });
}

function startRun(query) {
  watchRun(query).catch((error) => say(error.message, true));
}

function step(items, own, by) {
  return items[Math.min(Math.max(items.indexOf(own) + by, 0), items.length - 1)];
}

function openPlot(plot) {
  const photos = series(plot);
  return open(photos.find(({ date }) => date === photo.date) ?? photos[0]);
}

const buttons = {
  undo: () => undo({}),
  redo: () => undo({ redo: "" }),
  remove: () => edit({ do: "remove", click: chosenMark()?.id, track: chosen.track }),
  deselect: () => { Object.assign(chosen, { corners: [], tile: null }); choose(null); },
  rot: () => edit({ do: "rot", track: chosen.track, click: chosen.click }),
  hidden: () => edit({ do: "hidden", track: chosen.track }),
  accept: () => edit({ do: "accept", points: view.proposals.map(({ point }) => point).filter((point) => viewer.shows(point)) }),
  complete: async () => { await edit({ do: "complete", points: chosen.tile }); buttons.deselect(); },
  exclude: () => edit({ do: "photo", exclude: photo.status !== "excluded" }),
  "forget-card": () => edit({ do: "photo", points: [] }),
  find: () => startRun({ until: "berries" }),
  make: () => startRun({ until: "report" }),
};
const keys = {
  ArrowLeft: () => open(step(series(), photo, -1)),
  ArrowRight: () => open(step(series(), photo, 1)),
  ArrowUp: () => openPlot(step(plots(), plotOf(photo), -1)),
  ArrowDown: () => openPlot(step(plots(), plotOf(photo), 1)),
  "+": () => viewer.zoom(1),
  "-": () => viewer.zoom(-1),
  t: () => {
    const names = view.tracks.map(({ name }) => name);
    choose(names[(names.indexOf(chosen.track) + 1) % names.length] ?? null);
    centreOnTrack();
  },
};

for (const [id, action] of Object.entries(buttons)) {
  $(id).addEventListener("click", () => { $(id).blur(); attempt(action); });
}
for (const control of document.querySelectorAll("[data-key]")) {
  const { key } = control.dataset, label = { Delete: "Del", Escape: "Esc", Enter: "↵" }[key] ?? key.toUpperCase();
  (control.closest("label") ?? control).append(Object.assign(document.createElement("kbd"), { textContent: label }));
  keys[key] = () => control.type === "radio" ? useTool(control.value) : control.disabled || buttons[control.id]();
}
const selects = {
  plots: openPlot,
  photos: (path) => open(season.photos.find((other) => other.path === path)),
  tracks: (name) => { choose(name || null); centreOnTrack(); },
  tools: useTool,
};
for (const [id, action] of Object.entries(selects)) {
  $(id).addEventListener("change", ({ target }) => {
    const { value } = target;
    target.blur();
    attempt(() => action(value));
  });
}
$("form").addEventListener("submit", (event) => {
  event.preventDefault();
  document.activeElement.blur();
  const changed = [...new FormData($("form"))].filter(([name, value]) => value !== (photo[name] ?? ""));
  if (changed.length) attempt(() => edit({ do: "photo", ...Object.fromEntries(changed) }));
});
addEventListener("keydown", (event) => {
  const key = { Backspace: "Delete", "=": "+" }[event.key] ?? (event.key.length === 1 ? event.key.toLowerCase() : event.key);
  const isCommand = event.ctrlKey || event.metaKey || event.altKey;
  const isTyping = event.target.closest(key === "Enter" ? "form, select, summary, a, button" : "form, select");
  if (isTyping || !keys[key] || (isCommand && !"zy".includes(key))) return;
  event.preventDefault();
  attempt(keys[key === "z" && event.shiftKey ? "y" : key]);
});

attempt(() => loadSeason(decodeURIComponent(location.hash.slice(1)), { again: "" }));
startRun();
