"use strict";
// Steps through a game. It needs board.js and panel.js, and no server.

// What the scenes of a replay from an earlier release lack.
const BARE_SCENE = { sides: ["the first seat", "the second seat"], rules: [], lost: [], words: {}, chinese: {} };

async function unpack(text) {
  const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  const game = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
  game.analysts ??= game.players;
  let scenes = [];
  for (const frame of game.frames) {
    scenes = frame.views = frame.views.map(({ someCells, ...changed }, view) => {
      const scene = { ...(scenes[view] ?? BARE_SCENE), ...changed };
      return someCells ? { ...scene, cells: Object.assign([...(scene.cells ?? [])], someCells) } : scene;
    });
  }
  return game;
}

// MLflow shows a page from memory, in a frame that may neither save a file nor leave for another.
const isConfined = location.protocol === "blob:";

function drawRecord(record) {
  if (isConfined) return element("details", {}, element("summary", {}, "The record"), element("pre", {}, record));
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
  const [player, analyst] = [players[judge], analysts[judge]];
  const caption = `The value for ${player}${analyst === player ? "" : `, by ${analyst}`}${now}`;
  return element("figure", {}, chart, element("figcaption", {}, caption));
}

function drawThoughts({ analysts }, { mover, move }, scene, policy) {
  if (!policy.length) return null;
  return element("figure", {}, element("figcaption", {}, `The probabilities of ${analysts[mover]}`), drawShares(scene, policy, move));
}

function describe({ frames, players, resigned }, step, view) {
  const frame = frames[step];
  if (frame.returns) return `The end: ${frame.returns.map((paid, seat) => `${players[seat]} ${paid > 0 ? "+" : ""}${paid}`).join(", ")}.`;
  if (frame.move === null) return resigned === null ? "The record ends here." : `Resigned: ${players[resigned]}.`;
  const isKnown = view === frame.mover || view === players.length;
  const scene = frame.views[view];
  return `To move: ${scene.sides[frame.mover]}, ${players[frame.mover]}.${isKnown ? ` Next: ${wordsFor(scene, frame.move)}` : ""}`;
}

// `kept` is any object that outlives the viewer, in which it notes its step and its view.
// `labels` has what a report calls each run.
async function showReplay(main, replay, kept = {}, labels = {}) {
  const game = await unpack(replay.frames);
  const { frames, players } = game;
  if (!frames.length) return main.replaceChildren(element("p", {}, "The record has no moves."));
  const [stage, details] = ["stage", "details"].map((className) => element("div", { className }));
  const [status, list] = [element("p", { role: "status" }), eventList()];
  const slider = element("input", { type: "range", max: frames.length - 1, ariaLabel: "Step", oninput: () => go(+slider.value) });
  const opening = frames[0].views.at(-1);
  const seats = players.map((name, seat) => `${capital(opening.sides[seat])}: ${name}`);
  const [viewLabel, view] = choice("View", [...seats, "Everything"].map((text, seat) => [seat, text]), kept.view ?? players.length, () => go(+slider.value));

  function go(wanted) {
    const step = (slider.value = Math.max(0, Math.min(frames.length - 1, wanted)));
    const [frame, seat] = [frames[step], +view.value];
    const scene = frame.views[seat];
    const policy = [frame.mover, players.length].includes(seat) ? frame.policy : [];
    const events = frames.slice(0, step + 1).map((past) => past.events?.[seat] ?? []);
    Object.assign(kept, { step, view: seat });
    stage.replaceChildren(drawScene(scene, { policy, taken: events.at(-1).flatMap(({ taken }) => taken) }));
    status.textContent = `${step} of ${frames.length - 1}. ${describe(game, step, seat)}`;
    showEvents(list, scene, events.flat(), seat % players.length, scene.ending);
    const parts = [drawValues(game, step, go), drawThoughts(game, frame, scene, policy), drawNotes(scene.notes), ...drawLosses(scene), namesSwitch(scene)];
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
  const labelOf = (name) => Object.entries(labels).find(([run, label]) => label !== run && name.startsWith(`${run}/seed-`))?.[1];
  const about = drawAbout(opening, replay.title, ...seats.map((text, seat) => [text, labelOf(players[seat])].filter(Boolean).join(" · ")));
  const turn = element("div", { className: "turn" }, element("div", { className: "news" }, status, list), element("div", { className: "row steps" }, ...buttons, slider));
  main.replaceChildren(stage, element("aside", {}, about, turn, viewLabel, details, drawRecord(replay.record)));
  go(+(kept.step ?? Math.max(0, frames.findIndex((frame) => !frame.isSetUp))));
}
