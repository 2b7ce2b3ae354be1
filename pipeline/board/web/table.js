"use strict";
// A game in play. The server holds it, so this keeps only what is selected.

const REFUSAL_SHOWN_MS = 5000;

function statusOf({ phase, result, opponent, home, scene }) {
  const hasRoom = home.length > scene.cells.filter((cell) => cell.piece).length;
  return {
    arranging: `Swap any two of your pieces${hasRoom ? ", or move one to an empty home square" : ""}, and then start.`,
    playing: "Your move.",
    waiting: opponent ? `${opponent} is thinking…` : "Wait…",
    over: result,
  }[phase];
}

// `send(kind, first, second)` changes the game, and gives the reason if that is refused.
function showTable(main, table, { send, hint, again, replay }) {
  const { scene, phase, moves, home, marks, earlier, events, seat } = table;
  const keys = new Set(scene.cells.map((cell) => cell.key));
  const pieceAt = (key) => scene.cells.find((cell) => cell.key === key)?.piece;
  const own = scene.cells.filter((cell) => cell.piece && !cell.piece.hidden).map((cell) => cell.key);
  const paths = phase === "arranging"
    ? own.flatMap((from) => home.filter((to) => to !== from).map((to) => ({ cells: [from, to] })))
    : moves.map((name) => ({ name, cells: cellsOf(name, keys) }));
  const look = { marks, moves, earlier, picked: phase === "playing" ? new Set() : null, policy: [] };
  look.movable = new Set(paths.filter(({ cells }) => cells.length === 2).map(({ cells }) => cells[0]));
  look.taken = events.slice(Math.max(0, events.findLastIndex(({ mover }) => mover === seat))).flatMap(({ taken }) => taken);
  const [stage, choices, details] = ["stage", "choices", "details"].map((className) => element("div", { className }));
  const [list, refusal] = [eventList(), element("p", { className: "refusal", role: "alert" })];
  let [place, guessed, isHinted, timer] = [+(main.dataset.place ?? 0), null, false, null];

  async function attempt(...change) {
    const reason = await send(...change);
    if (!reason) return;
    look.selected = guessed = null;
    look.picked?.clear();
    draw();
    refusal.replaceChildren(bilingual(scene, reason));
    clearTimeout(timer);
    timer = setTimeout(() => refusal.replaceChildren(), REFUSAL_SHOWN_MS);
  }

  const pathTo = (key, from = look.selected) =>
    paths.find(({ cells }) => cells.at(-1) === key && (cells.length === 1 || cells[0] === from));
  const carry = (from, to) => (phase === "arranging" ? attempt("swap", from, to) : attempt("move", `${from}-${to}`));

  // What is not legal goes to the server too, which knows the rule that it breaks.
  function choose(key) {
    const path = pathTo(key);
    const from = look.movable.has(look.selected) ? look.selected : null;
    if (path?.name !== undefined) return attempt("move", path.name);
    if (path || (from && key !== null && !look.movable.has(key))) return carry(from, key);
    guessed = phase === "playing" && scene.guesses.length && pieceAt(key)?.hidden ? key : null;
    if (phase === "playing" && key !== null && !guessed && !look.movable.has(key)) {
      if (!look.movable.size) return attempt("move", key);
      if (pieceAt(key)) return carry(key, key);
    }
    look.selected = guessed ?? (look.movable.has(key) && look.selected !== key ? key : null);
    draw();
  }

  function draw() {
    const focused = document.activeElement.dataset;
    const selector = focused.place ? `[data-place="${place}"]` : focused.pick && `[data-pick="${focused.pick}"]`;
    look.targets = new Set(phase === "playing" ? [...keys].filter((key) => pathTo(key)) : []);
    refusal.replaceChildren();
    stage.replaceChildren(drawScene(scene, look));
    const cell = stage.querySelector(`.cell[data-place="${place}"]`) ?? stage.querySelector(".cell");
    if (cell) cell.tabIndex = 0;
    choices.replaceChildren(...[guessed && guessBox(), moveButtons(), drawShares(scene, look.policy)].filter(Boolean));
    if (selector) stage.querySelector(selector)?.focus({ preventScroll: true });
  }

  // For the moves that the board and the hands do not offer. Plays of picked pieces are hints.
  function moveButtons() {
    const held = scene.hands.flatMap((hand) => hand.sets.flat());
    const isOffered = (name) => held.some(({ move, key }) => move === name || (!isHinted && key && key === name.split(" ")[0]));
    const order = Object.keys(scene.words);
    const rank = (name) => order.indexOf(name) + 1 || order.length + 1;
    const names = paths.filter(({ name, cells }) => !cells.length && !isOffered(name)).map(({ name }) => name).sort((a, b) => rank(a) - rank(b));
    const picks = [...stage.querySelectorAll(".pick[aria-pressed=true]")].map((pick) => pick.dataset.key);
    const lay = stage.querySelector(".pick") && button("Play the picked tiles", () => attempt("move", picks.join(" ")), { disabled: !picks.length, className: "main" });
    const buttons = names.map((name) => button(wordsFor(scene, name), () => attempt("move", name)));
    return (lay || names.length > 0) && element("div", { className: "row moves", role: "group", ariaLabel: "Moves" }, lay, ...buttons);
  }

  function guessBox() {
    const options = scene.guesses.map((piece) => button(drawPiece(piece), () => attempt("mark", guessed, piece.text), { className: "guess", ariaLabel: piece.name }));
    const clear = button("No guess", () => attempt("mark", guessed, ""));
    return element("fieldset", {}, element("legend", {}, `${guessed}: ${pieceAt(guessed).name}`), element("div", { className: "row" }, ...options, clear));
  }

  stage.onclick = ({ target }) => {
    const [cell, pick, play] = [".cell", ".pick", ".play"].map((kind) => target.closest(kind));
    if (cell) (main.dataset.place = place = +cell.dataset.place), choose(cell.dataset.key);
    if (play) attempt("move", play.dataset.move);
    if (!pick) return;
    look.picked.delete(+pick.dataset.pick) || look.picked.add(+pick.dataset.pick);
    draw();
  };
  stage.onkeydown = (event) => {
    if (event.key === "Escape") return choose(null);
    const next = event.target.matches(".cell") ? cellTowards(scene, +event.target.dataset.place, event.key) : null;
    if (next === null) return;
    event.preventDefault();
    main.dataset.place = place = next;
    draw();
  };
  const lift = (from) => {
    for (const cell of phase === "playing" ? stage.querySelectorAll(".cell") : []) cell.classList.toggle("target", Boolean(pathTo(cell.dataset.key, from)));
  };
  if (look.movable.size) allowDragging(stage, lift, (from, to) => (draw(), to && to !== from && carry(from, to)));

  async function showHint() {
    const policy = await hint();
    if (policy) (look.policy = policy), (isHinted = true), draw();
  }

  const cost = element("p", {}, `The game then counts as ${String(table.conceded).replace("-", "−")} in your score.`);
  const resign = () => showDialog("Resign this game?", cost, { "Keep playing": null, "Yes, resign": () => attempt("resign") });
  const inPlay = [button("Hint", showHint, { disabled: phase === "waiting" }), button("Resign", resign, { disabled: phase === "waiting" })];
  const actions = {
    arranging: [button("Start the game", () => attempt("begin"), { className: "main" }), button("Suggest another", () => attempt("suggest"))],
    over: [button("Play again", again, { className: "main" }), button("Replay", replay)],
  }[phase] ?? inPlay;

  const title = `${scene.title || table.game}${table.opponent && ` against ${table.opponent}`}`;
  const role = `${table.opponent && `You ${scene.sides[seat].endsWith(" seat") ? "have" : "are"} ${scene.sides[seat]}. `}${scene.goal}`;
  const news = element("div", { className: "news" }, element("p", { role: "status" }, statusOf(table)), list, refusal);
  const turn = element("div", { className: "turn" }, news, choices, element("div", { className: "row" }, ...actions));
  details.append(...[drawNotes([...scene.notes, table.score]), ...drawLosses(scene), namesSwitch(scene)].filter(Boolean));
  // The buttons are gone while the opponent thinks, so the page remembers where the keyboard was.
  const { activeElement } = document;
  if (activeElement !== document.body) main.dataset.focus = !main.contains(activeElement) ? "" : activeElement.matches(".cell") ? ".cell[tabindex='0']" : ".play, .moves :enabled, .cell[tabindex='0']";
  main.replaceChildren(stage, element("aside", {}, drawAbout(scene, title, role), turn, details));
  Object.assign(main.dataset, { turn: table.turn, phase });
  draw();
  showEvents(list, scene, events, seat, table.reason);
  if (main.dataset.focus) main.querySelector(phase === "over" ? ".turn .main" : main.dataset.focus)?.focus({ preventScroll: true });
}
