"use strict";
// Steps through a game. It needs board.js, and no server.

async function unpack(text) {
  const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  const game = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
  game.analysts ??= game.players;
  let scenes = [];
  for (const frame of game.frames) {
    scenes = frame.views = frame.views.map(({ someCells, ...changed }, view) => {
      const scene = { ...scenes[view], ...changed };
      return someCells ? { ...scene, cells: Object.assign([...(scene.cells ?? [])], someCells) } : scene;
    });
  }
  return game;
}

function saveLink(record) {
  const href = URL.createObjectURL(new Blob([record], { type: "text/plain" }));
  return element("a", { href, download: "game.txt" }, "Save the record");
}

function drawValues({ frames, players, analysts, judge }, step, go) {
  const points = frames.map((frame, place) => [place, frame.value]).filter(([, value]) => value !== null);
  const reach = Math.max(0, ...points.map(([, value]) => Math.abs(value)));
  if (!reach) return null;
  const [first, span] = [points[0][0], Math.max(1, frames.length - 1 - points[0][0])];
  const x = (place) => 40 + (254 * Math.max(0, place - first)) / span;
  const y = (value) => 45 - (38 * value) / reach;
  const chart = drawing(
    "svg",
    { class: "values", viewBox: "0 0 300 90", role: "img", "aria-label": "The value at each move" },
    drawing("line", { class: "zero", x1: 40, x2: 294, y1: 45, y2: 45 }),
    ...[reach, 0, -reach].map((value) => drawing("text", { x: 36, y: y(value) + 3 }, Number(value.toPrecision(2)))),
    drawing("polyline", { points: points.map(([place, value]) => [x(place), y(value)]).join(" ") }),
    ...(points.length < 40 ? points : []).map(([place, value]) => drawing("circle", { cx: x(place), cy: y(value), r: 2 })),
    drawing("line", { class: "now", x1: x(step), x2: x(step), y1: 3, y2: 87 }),
  );
  chart.onclick = (event) => go(first + Math.round((((300 * event.offsetX) / chart.clientWidth - 40) / 254) * span));
  const now = frames[step].value === null ? "" : `: ${frames[step].value.toFixed(2)}`;
  const [player, analyst] = [players, analysts].map((names) => shortName(names[judge]));
  const caption = `The value for ${player}${analyst === player ? "" : `, by ${analyst}`}${now}`;
  return element("figure", {}, chart, element("figcaption", {}, caption));
}

// A checkpoint goes by its run and its seed.
const shortName = (name) => name.replace(/\/final(?=\+|$)/, "").replace(/\/checkpoints\/(?=\d)/, "@").split("/").slice(-2).join("/");

function drawThoughts({ analysts }, { mover, move }, policy) {
  if (!policy.length) return null;
  return element("figure", {}, element("figcaption", {}, `The probabilities of ${shortName(analysts[mover])}`), drawShares(policy, move));
}

function describe(game, step, view) {
  const frame = game.frames[step];
  const name = (seat) => shortName(game.players[seat]);
  if (frame.returns) return `The end: ${frame.returns.map((paid, seat) => `${name(seat)} ${paid > 0 ? "+" : ""}${paid}`).join(", ")}.`;
  if (frame.move === null) return game.resigned === null ? "The record ends here." : `Resigned: ${name(game.resigned)}.`;
  const isKnown = view === frame.mover || view === game.players.length;
  return `To move: ${name(frame.mover)}.${isKnown ? ` Next: ${frame.move}` : ""}`;
}

// `kept` is any object that outlives the viewer, in which it notes its step and its view.
async function showReplay(main, replay, kept = {}) {
  const game = await unpack(replay.frames);
  const { frames, players } = game;
  if (!frames.length) return main.replaceChildren(element("p", {}, "The record has no moves."));
  const [stage, details] = ["stage", "details"].map((className) => element("div", { className }));
  const status = element("p", { role: "status" });
  const slider = element("input", { type: "range", max: frames.length - 1, ariaLabel: "Step", oninput: () => go(+slider.value) });
  const views = [...players.map((name, seat) => [seat, `${["First", "Second"][seat]} seat: ${shortName(name)}`]), [players.length, "Everything"]];
  const [viewLabel, view] = choice("View", views, kept.view ?? players.length, () => go(+slider.value));

  function go(wanted) {
    const step = (slider.value = Math.max(0, Math.min(frames.length - 1, wanted)));
    const frame = frames[step];
    const scene = frame.views[view.value];
    const policy = [frame.mover, players.length].includes(+view.value) ? frame.policy : [];
    Object.assign(kept, { step, view: view.value });
    stage.replaceChildren(drawScene(scene, { policy }));
    status.textContent = `${step} of ${frames.length - 1}. ${describe(game, step, +view.value)}`;
    const parts = [drawValues(game, step, go), drawThoughts(game, frame, policy), drawNotes(scene), namesSwitch(scene)];
    details.replaceChildren(...parts.filter(Boolean));
  }

  const steps = { First: () => 0, Back: () => slider.value - 1, Next: () => +slider.value + 1, Last: () => Infinity };
  const buttons = Object.entries(steps).map(([name, step]) => button(name, () => go(step())));
  document.onkeydown = (event) => {
    const name = { Home: "First", ArrowLeft: "Back", ArrowRight: "Next", End: "Last" }[event.key];
    if (!name || !slider.isConnected || event.altKey || event.target.matches("input, select")) return;
    event.preventDefault();
    go(steps[name]());
  };
  const controls = [element("div", { className: "row" }, ...buttons), slider, status, viewLabel];
  main.replaceChildren(stage, element("aside", {}, element("h2", {}, replay.title), ...controls, details, saveLink(replay.record)));
  go(+(kept.step ?? Math.max(0, frames.findIndex((frame) => !frame.isSetUp))));
}
