"use strict";
// A game in play. The server holds it, so this keeps only what is selected.

// `send(kind, first, second)` changes the game, and `ask(what)` reads a hint or the replay.
function showTable(main, table, { send, ask, again, replay }) {
  const { scene, phase, moves, home, marks } = table;
  const keys = new Set(scene.cells.map((cell) => cell.key));
  const pieceAt = (key) => scene.cells.find((cell) => cell.key === key)?.piece;
  const own = scene.cells.filter((cell) => cell.piece && !cell.piece.hidden).map((cell) => cell.key);
  const paths = phase === "arranging"
    ? own.flatMap((from) => home.filter((to) => to !== from).map((to) => ({ cells: [from, to] })))
    : moves.map((name) => ({ name, cells: cellsOf(name, keys) }));
  const look = { marks, picked: phase === "playing" ? new Set() : null, policy: [] };
  look.movable = new Set(paths.filter(({ cells }) => cells.length === 2).map(({ cells }) => cells[0]));
  const stage = element("div", { className: "stage" });
  const details = element("div", { className: "details" });
  const focused = document.activeElement?.closest(".cell") && document.activeElement.dataset.place;
  let [place, guessed, pressed] = [+(main.dataset.place ?? 0), null, null];

  const pathTo = (key, from = look.selected) =>
    paths.find(({ cells }) => cells.at(-1) === key && (cells.length === 1 || cells[0] === from));
  const follow = ({ name, cells }) => (name === undefined ? send("swap", ...cells) : send("move", name));

  function choose(key) {
    const path = pathTo(key);
    if (path) return follow(path);
    guessed = phase !== "over" && scene.guesses.length && pieceAt(key)?.hidden ? key : null;
    look.selected = guessed ?? (look.movable.has(key) && look.selected !== key ? key : null);
    draw(".cell[tabindex='0']");
  }

  function draw(focus = null) {
    look.targets = new Set(phase === "playing" ? [...keys].filter((key) => pathTo(key)) : []);
    stage.replaceChildren(drawScene(scene, look));
    const cell = stage.querySelector(`.cell[data-place="${place}"]`) ?? stage.querySelector(".cell");
    if (cell) cell.tabIndex = 0;
    const picks = [...stage.querySelectorAll(".pick[aria-pressed=true]")].map((pick) => pick.dataset.key);
    const lay = stage.querySelector(".pick") && button("Play the picked tiles", () => send("move", picks.join(" ")), { disabled: !picks.length });
    const others = paths.filter(({ cells }) => !cells.length).map((path) => button(path.name, () => follow(path)));
    const parts = [
      guessed && guessBox(),
      lay,
      others.length > 0 && element("div", { className: "row moves", role: "group", ariaLabel: "Moves" }, ...others),
      drawShares(look.policy),
      drawNotes(scene),
      namesSwitch(scene),
    ];
    details.replaceChildren(...parts.filter(Boolean));
    if (focus) stage.querySelector(focus)?.focus({ preventScroll: true });
  }

  function guessBox() {
    const options = scene.guesses.map((piece) => button(drawPiece(piece), () => send("mark", guessed, piece.text), { className: "guess", ariaLabel: piece.name }));
    const clear = button("No guess", () => send("mark", guessed, ""));
    return element("fieldset", {}, element("legend", {}, `${guessed}: ${pieceAt(guessed).name}`), element("div", { className: "row" }, ...options, clear));
  }

  stage.onclick = ({ target }) => {
    const [cell, pick] = [".cell", ".pick"].map((kind) => target.closest(kind));
    if (cell) (main.dataset.place = place = +cell.dataset.place), choose(cell.dataset.key);
    if (!pick) return;
    look.picked.delete(+pick.dataset.pick) || look.picked.add(+pick.dataset.pick);
    draw(`[data-pick="${pick.dataset.pick}"]`);
  };
  stage.onkeydown = (event) => {
    if (event.key === "Escape") return choose(null);
    const next = event.target.matches(".cell") ? cellTowards(scene, +event.target.dataset.place, event.key) : null;
    if (next === null) return;
    event.preventDefault();
    main.dataset.place = place = next;
    draw(".cell[tabindex='0']");
  };
  stage.onpointerdown = (event) => {
    const cell = event.target.closest(".cell.movable");
    pressed = cell && { cell, x: event.clientX, y: event.clientY };
  };
  stage.onpointermove = (event) => {
    if (!pressed) return;
    const [x, y] = [event.clientX - pressed.x, event.clientY - pressed.y];
    if (Math.hypot(x, y) < 8 && !pressed.isDragged) return;
    pressed.isDragged = true;
    stage.setPointerCapture(event.pointerId);
    pressed.cell.classList.add("dragged");
    pressed.cell.firstChild.style.translate = `${x}px ${y}px`;
    for (const cell of phase === "playing" ? stage.querySelectorAll(".cell") : []) {
      cell.classList.toggle("target", Boolean(pathTo(cell.dataset.key, pressed.cell.dataset.key)));
    }
  };
  stage.onpointerup = stage.onpointercancel = (event) => {
    const from = pressed?.isDragged && pressed.cell.dataset.key;
    pressed = null;
    if (!from) return;
    const below = event.type === "pointerup" && document.elementFromPoint(event.clientX, event.clientY)?.closest(".cell");
    const path = below && pathTo(below.dataset.key, from);
    draw();
    if (path) follow(path);
  };

  async function hint() {
    look.policy = (await ask("hint")) ?? [];
    draw();
  }

  const resign = button("Resign", () => send("resign"));
  const actions = {
    arranging: [button("Start the game", () => send("begin"), { className: "main" }), button("Suggest another", () => send("suggest"))],
    playing: [button("Hint", hint), resign],
    over: [button("Play again", again, { className: "main" }), button("Replay", replay)],
  }[phase];
  const status = table.result ?? (phase === "arranging" ? `Swap any two of your pieces${home.length > own.length ? ", or move one to an empty home square" : ""}, and then start.` : "Your move.");
  const wasOnButton = main.contains(document.activeElement) && !focused;
  main.replaceChildren(stage, element("aside", {}, element("p", { role: "status" }, status), element("div", { className: "row" }, ...actions), details));
  main.dataset.turn = table.turn;
  draw(focused && ".cell[tabindex='0']");
  if (wasOnButton) main.querySelector(".moves button, .cell[tabindex='0'], aside button")?.focus({ preventScroll: true });
}
