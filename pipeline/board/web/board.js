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

const percent = (share) => `${(100 * share).toFixed(share < 0.095 ? 1 : 0)}%`;

// Chinese or Latin names, on the scenes that have both.
function namesSwitch(scene) {
  const root = document.documentElement;
  root.dataset.names ??= localStorage.names ?? "latin";
  if (!scene.cells.some((cell) => cell.piece?.chinese)) return null;
  const change = (event) => (localStorage.names = root.dataset.names = event.target.value);
  return choice("Piece names", [["latin", "Latin"], ["chinese", "中文"]], root.dataset.names, change)[0];
}

// The one or two cells that a move's name stands for, or none.
function cellsOf(move, keys) {
  if (keys.has(move)) return [move];
  const ends = move.split("-");
  if (ends.length === 2 && ends.every((key) => keys.has(key))) return ends;
  const placed = move.includes("@") && move.split("@").at(-1);
  return keys.has(placed) ? [placed] : [];
}

function drawPiece(piece, guess = null) {
  const face = guess ?? piece;
  const doubt = guess ? "?" : "";
  const classes = ["piece", piece.shape, piece.colour, piece.hidden && "hidden", face.chinese && "twofold"];
  return element(
    "span",
    { className: classes.filter(Boolean).join(" "), title: piece.name },
    element("span", { className: "latin" }, face.text + doubt, face.chinese && element("small", {}, face.name)),
    face.chinese && element("span", { className: "chinese", lang: "zh" }, face.chinese + doubt),
  );
}

// `look` may have: `policy`, `marks`, the sets `movable` and `targets`, `selected` and `picked`.
function drawScene(scene, look = {}) {
  return element(
    "div",
    { className: "scene" },
    scene.cells.length > 0 && drawBoard(scene, look),
    ...scene.hands.map((hand) => drawHand(hand, look)),
    scene.text && element("pre", {}, scene.text),
  );
}

function drawBoard(scene, look) {
  const points = [
    ...scene.cells.flatMap(({ x, y, width }) => [[x - width / 2, y - 0.5], [x + width / 2, y + 0.5]]),
    ...scene.lines.flatMap((line) => line.points),
  ];
  const [left, top] = [0, 1].map((axis) => Math.min(...points.map((point) => point[axis])) - 0.12);
  const [width, height] = [left, top].map((start, axis) => Math.max(...points.map((point) => point[axis])) + 0.12 - start);
  const layer = (name, parts) =>
    drawing("svg", { class: name, viewBox: `${left} ${top} ${width} ${height}`, "aria-hidden": true }, ...parts);
  const lines = scene.lines.flatMap(({ points, kind }) =>
    [kind, ...(kind === "rail" ? ["sleepers"] : [])].map((name) => drawing("polyline", { class: name, points: points.join(" ") })),
  );
  const cells = scene.cells.map((cell, place) => {
    const made = drawCell(scene, cell, look);
    made.dataset.place = place;
    made.style.cssText = `--x:${cell.x - cell.width / 2 - left};--y:${cell.y - 0.5 - top};--w:${cell.width}`;
    return made;
  });
  const board = element("div", { className: "board", role: "group", ariaLabel: "Board" });
  board.append(layer("lines", lines), ...cells, layer("policy", drawPolicy(scene, look.policy ?? [])));
  board.style.cssText = `--columns:${width};--rows:${height}`;
  board.dataset.ground = scene.cells[0].ground;
  return board;
}

function drawCell(scene, cell, { marks = {}, movable, targets, selected }) {
  const guess = cell.piece?.hidden ? scene.guesses.find((piece) => piece.text === marks[cell.key]) : null;
  // Cells that share a key, as a column's do, are listed from the one that the key stands for.
  const isFirst = scene.cells.find((other) => other.key === cell.key && (!other.piece || other === cell)) === cell;
  const twins = scene.cells.filter((other) => other.key === cell.key);
  const isLast = scene.last.includes(cell.key) && cell === (twins.findLast((other) => other.piece) ?? cell);
  const states = {
    last: isLast,
    movable: movable?.has(cell.key),
    target: targets?.has(cell.key) && isFirst && (twins.length === 1 || !cell.piece),
    selected: selected === cell.key,
  };
  const active = Object.keys(states).filter((name) => states[name]);
  const made = element(
    "button",
    { type: "button", tabIndex: -1, className: ["cell", cell.ground, ...active].join(" ") },
    cell.piece ? drawPiece(cell.piece, guess) : element("span", { className: "key" }, cell.key),
    cell.badge && element("span", { className: "badge" }, cell.badge),
  );
  const content = cell.piece ? `${cell.piece.colour} ${cell.piece.name || cell.piece.text}` : "empty";
  made.ariaLabel = [cell.key, content, guess && `marked ${guess.name}`, cell.badge, ...active].filter(Boolean).join(", ");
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

function drawHand(hand, { picked }) {
  let place = 0;
  const draw = (piece) => {
    if (!piece.key || !picked) return Object.assign(drawPiece(piece), { role: "img", ariaLabel: piece.name });
    const made = element("button", { type: "button", className: "pick", ariaLabel: piece.name }, drawPiece(piece));
    made.ariaPressed = picked.has(place);
    Object.assign(made.dataset, { pick: place++, key: piece.key });
    return made;
  };
  const sets = hand.sets.map((pieces) => element("div", { className: "set" }, ...pieces.map(draw)));
  return element("section", { className: "hand" }, element("h3", {}, hand.title), ...sets);
}

function drawNotes(scene) {
  return element("ul", { className: "notes" }, ...scene.notes.map((note) => element("li", {}, note)));
}

function drawShares(policy, made = null) {
  const row = ([move, share]) =>
    element("li", { className: move === made ? "made" : "" }, element("span", {}, move), element("meter", { value: share }), percent(share));
  return element("ol", { className: "shares", ariaLabel: "Probabilities" }, ...policy.map(row));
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
