"use strict";
// Draws a scene. Text from a game or a user only ever becomes text nodes and attribute values.

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter((child) => child || child === 0));
  return made;
}

function drawing(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

function button(text, onclick, properties = {}) {
  return element("button", { type: "button", onclick, ...properties }, text);
}

function choice(title, options, chosen, onchange = null) {
  const select = element("select", { onchange }, ...options.map(([value, text]) => new Option(text, value)));
  if (options.some(([value]) => String(value) === String(chosen))) select.value = chosen;
  select.ariaLabel = title;
  return [element("label", {}, element("span", {}, title), select), select];
}

const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
const wordsFor = (scene, move) => (Object.hasOwn(scene.words, move) ? scene.words[move] : move);
const percent = (share) => `${(100 * share).toFixed(share < 0.095 ? 1 : 0)}%`;

// The one or two cells that a move's name stands for, or none.
function cellsOf(move, keys) {
  if (keys.has(move)) return [move];
  const ends = move.split("-");
  if (ends.length === 2 && ends.every((key) => keys.has(key))) return ends;
  const placed = move.includes("@") && move.split("@").at(-1);
  return keys.has(placed) ? [placed] : [];
}

const PIPS = { 1: [4], 2: [2, 6], 3: [2, 4, 6], 4: [0, 2, 6, 8], 5: [0, 2, 4, 6, 8], 6: [0, 2, 3, 5, 6, 8] };

function drawPiece(piece, guess = null) {
  const face = guess ?? piece;
  const doubt = guess ? "?" : "";
  const classes = ["piece", piece.shape, piece.colour, piece.hidden && "hidden", piece.marked && "fresh", face.chinese && "twofold"];
  const pips = piece.shape === "die" && PIPS[+piece.text]?.map((at) => drawing("circle", { cx: at % 3, cy: Math.floor(at / 3), r: 0.34 }));
  return element(
    "span",
    { className: classes.filter(Boolean).join(" "), title: piece.name },
    pips ? drawing("svg", { viewBox: "-.9 -.9 3.8 3.8" }, ...pips) : element("span", { className: "latin" }, face.text + doubt, face.chinese && element("small", {}, face.name)),
    face.chinese && element("span", { className: "chinese", lang: "zh" }, face.chinese + doubt),
  );
}

// `look` may have: `policy`, `marks`, the sets `movable`, `targets` and `picked`, `selected`, the
// cells of an `earlier` move, the pieces `taken`, and the legal `moves`.
function drawScene(scene, look = {}) {
  return element(
    "div",
    { className: "scene" },
    scene.cells.length > 0 && drawBoard(scene, look),
    ...scene.hands.map((hand) => drawHand(hand, look)),
    scene.text && element("pre", {}, scene.text),
  );
}

// Where every key is like `c3` or `3`, each file and rank is named beyond one of its ends.
function coordinates(cells) {
  if (!cells.every(({ key }) => /^[a-z]?\d+$/.test(key))) return [];
  const parts = (cell) => cell.key.match(/[a-z]|\d+/g);
  return [...new Set(cells.flatMap(parts))].flatMap((text) => {
    const [end, next] = cells.filter((cell) => parts(cell).includes(text)).sort((a, b) => b.y - a.y || a.x - b.x);
    if (!next) return [];
    const [x, y] = [end.x - next.x, end.y - next.y];
    const reach = (end.ground === "hex" ? 1.1 : 0.26 + (y ? 1 : end.width) / 2) / Math.hypot(x, y);
    return [{ text, x: end.x + reach * x, y: end.y + reach * y }];
  });
}

function drawBoard(scene, look) {
  const labels = coordinates(scene.cells);
  const points = [
    ...scene.cells.flatMap(({ x, y, width }) => [[x - width / 2, y - 0.5], [x + width / 2, y + 0.5]]),
    ...labels.flatMap(({ x, y }) => [[x - 0.15, y - 0.1], [x + 0.15, y + 0.1]]),
    ...scene.lines.flatMap((line) => line.points),
  ];
  const [left, top] = [0, 1].map((axis) => Math.min(...points.map((point) => point[axis])) - 0.12);
  const [width, height] = [left, top].map((start, axis) => Math.max(...points.map((point) => point[axis])) + 0.12 - start);
  const layer = (name, parts) =>
    drawing("svg", { class: name, viewBox: `${left} ${top} ${width} ${height}`, "aria-hidden": true }, ...parts);
  const lines = (isAbove) => scene.lines.filter(({ kind }) => (kind === "win") === isAbove).flatMap(({ points, kind }) =>
    [kind, ...(kind === "rail" ? ["sleepers"] : [])].map((name) => drawing("polyline", { class: name, points: points.join(" ") })),
  );
  const placed = (made, x, y, width = 0) => ((made.style.cssText = `--x:${x - left};--y:${y - top};--w:${width}`), made);
  const cells = scene.cells.map((cell, place) => {
    const made = drawCell(scene, cell, look, labels.length > 0);
    made.dataset.place = place;
    return placed(made, cell.x - cell.width / 2, cell.y - 0.5, cell.width);
  });
  const names = labels.map(({ text, x, y }) => placed(element("span", { className: "coordinate", ariaHidden: true }, text), x, y));
  const board = element("div", { className: "board", role: "group", ariaLabel: "Board" });
  board.append(layer("lines", lines(false)), ...names, ...cells, layer("lines", lines(true)), layer("policy", drawPolicy(scene, look.policy ?? [])));
  board.style.cssText = `--columns:${width};--rows:${height}`;
  board.dataset.ground = scene.cells[0].ground;
  return board;
}

function drawCell(scene, cell, { marks = {}, movable, targets, selected, earlier = [], taken = [] }, isNamedOutside) {
  const guess = cell.piece?.hidden ? scene.guesses.find((piece) => piece.text === marks[cell.key]) : null;
  // Cells that share a key, as a column's do, are listed from the one that is filled first.
  const twins = scene.cells.filter((other) => other.key === cell.key);
  const filled = twins.filter((other) => other.piece);
  const isLast = scene.last.includes(cell.key);
  const states = {
    last: isLast && cell === (filled.at(-1) ?? cell),
    earlier: earlier.includes(cell.key) && (twins.length === 1 ? !isLast : cell === filled.at(isLast ? -2 : -1)),
    movable: movable?.has(cell.key),
    target: targets?.has(cell.key) && cell === (twins.length === 1 ? cell : twins.find((other) => !other.piece)),
    selected: selected === cell.key,
  };
  const active = Object.keys(states).filter((name) => states[name]);
  const fallen = taken.filter((capture) => capture.cell === cell.key).map((capture) => drawPiece(capture.piece));
  const name = wordsFor(scene, cell.key);
  const made = element(
    "button",
    { type: "button", tabIndex: -1, className: ["cell", cell.ground, ...active].join(" ") },
    cell.piece ? drawPiece(cell.piece, guess) : !isNamedOutside && element("span", { className: "key" }, name),
    cell.badge && element("span", { className: "badge" }, cell.badge),
    fallen.length > 0 && element("span", { className: "fallen" }, ...fallen),
  );
  const content = cell.piece ? `${cell.piece.colour} ${cell.piece.name || cell.piece.text}` : "empty";
  made.ariaLabel = [name, content, guess && `marked ${guess.name}`, cell.badge, ...active].filter(Boolean).join(", ");
  made.dataset.key = cell.key;
  return made;
}

function drawPolicy(scene, policy) {
  const keys = new Set(scene.cells.map((cell) => cell.key));
  const at = (key) => scene.cells.find((cell) => cell.key === key && !cell.piece) ?? scene.cells.find((cell) => cell.key === key);
  const [arrows, labels] = [[], []];
  for (const [move, share] of policy.filter(([, share]) => share >= 0.02).reverse()) {
    const ends = cellsOf(move, keys).map(at);
    if (!ends.length) continue;
    const [from, to] = [ends[0], ends.at(-1)];
    const length = Math.hypot(to.x - from.x, to.y - from.y) || 1;
    const step = (axis) => (0.35 * (to[axis] - from[axis])) / length;
    const [x1, y1, x, y] = [from.x + step("x"), from.y + step("y"), to.x - step("x"), to.y - step("y")];
    arrows.push(drawing("line", { x1, y1, x2: x, y2: y, "stroke-width": 0.05 + 0.18 * share }));
    labels.push(drawing("text", { x, y }, percent(share)));
  }
  return [...arrows, ...labels];
}

function drawHand(hand, { picked, moves = [] }) {
  let place = 0;
  const draw = (piece) => {
    const isMove = moves.includes(piece.move);
    if (!isMove && !(piece.key && picked)) return Object.assign(drawPiece(piece), { role: "img", ariaLabel: piece.name });
    const made = element("button", { type: "button", className: isMove ? "play" : "pick", ariaLabel: piece.name }, drawPiece(piece));
    if (!isMove) made.ariaPressed = picked.has(place);
    Object.assign(made.dataset, isMove ? { move: piece.move } : { pick: place++, key: piece.key });
    return made;
  };
  const sets = hand.sets.filter((pieces) => pieces.length).map((pieces) => element("div", { className: "set" }, ...pieces.map(draw)));
  return element("section", { className: "hand" }, element("h3", {}, hand.title), ...sets);
}

// The cell that an arrow key leads to: the nearest one ahead, with steps aside counted thrice.
function cellTowards(scene, place, key) {
  const way = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[key];
  if (!way) return null;
  const costs = scene.cells.map((cell) => {
    const [x, y] = [cell.x - scene.cells[place].x, cell.y - scene.cells[place].y];
    const ahead = x * way[0] + y * way[1];
    return ahead > 0.1 ? ahead + 3 * Math.abs(x * way[1] + y * way[0]) : Infinity;
  });
  const least = Math.min(...costs);
  return least < Infinity ? costs.indexOf(least) : place;
}
