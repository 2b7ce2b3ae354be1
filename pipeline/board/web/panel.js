"use strict";
// What stands beside a board, in a game and in a replay. It needs board.js.

// A page in a sandboxed frame, as in MLflow, may not touch the browser's storage.
function preferences() {
  try {
    return localStorage;
  } catch {
    return {};
  }
}

// Chinese or Latin names, on the scenes that have both.
function namesSwitch(scene) {
  const root = document.documentElement;
  root.dataset.names ??= preferences().names ?? "latin";
  if (!scene.cells.some((cell) => cell.piece?.chinese)) return null;
  const change = (event) => (preferences().names = root.dataset.names = event.target.value);
  return choice("Piece names", [["latin", "Latin"], ["chinese", "中文"]], root.dataset.names, change)[0];
}

// A text in both languages, of which the style sheet shows the chosen one.
function bilingual(scene, text) {
  const longestFirst = Object.entries(scene.chinese).sort(([a], [b]) => b.length - a.length);
  const chinese = longestFirst.reduce((said, pair) => said.replaceAll(...pair), text);
  const languages = Object.entries({ latin: text, chinese }).map(([className, said]) => element("span", { className }, capital(said)));
  return chinese === text ? capital(text) : element("span", { className: "twofold" }, ...languages);
}

// `choices` has each button's text and what it does. Escape only closes it.
function showDialog(title, content, choices) {
  const buttons = Object.entries(choices).map(([text, act]) => button(text, () => (dialog.remove(), act?.())));
  const dialog = element("dialog", { ariaLabel: title, onclose: () => dialog.remove() }, element("h2", { tabIndex: -1 }, title), content, element("div", { className: "row" }, ...buttons));
  document.querySelector("main").append(dialog);
  dialog.showModal();
}

function drawAbout(scene, title, ...lines) {
  const rules = () => showDialog("Rules", element("ul", {}, ...scene.rules.map((rule) => element("li", {}, rule))), { Close: null });
  const heading = element("div", {}, element("h2", {}, title), ...lines.map((line) => element("p", {}, line)));
  return element("div", { className: "about" }, heading, scene.rules.length > 0 && button("Rules", rules));
}

// Fills a list that is in the page, and scrolls to its end. The moves of the seat `own` stand out.
function showEvents(list, scene, events, own, ending) {
  const row = ({ text, mover, taken }) =>
    element("li", { className: `${mover === null ? "chance" : mover === own ? "own" : "other"} ${taken.length ? "capture" : ""}` }, bilingual(scene, text));
  list.replaceChildren(...events.map(row), ...(ending ? [element("li", { className: "ending" }, bilingual(scene, ending))] : []));
  list.scrollTop = list.scrollHeight;
}

function eventList() {
  const list = element("ol", { className: "events", role: "log", ariaLabel: "What happened", tabIndex: 0 });
  new ResizeObserver(() => (list.scrollTop = list.scrollHeight)).observe(list);
  return list;
}

function drawLosses(scene) {
  const kind = (pieces) =>
    element("span", { role: "img", ariaLabel: `${pieces.length} × ${pieces[0].name}` }, drawPiece(pieces[0]), pieces.length > 1 && `×${pieces.length}`);
  return scene.lost.map(({ title, sets }) =>
    element("section", { className: "lost" }, element("h3", {}, title), ...(sets.length ? sets.map(kind) : ["nothing"])),
  );
}

function drawNotes(notes) {
  return element("ul", { className: "notes" }, ...notes.filter(Boolean).map((note) => element("li", {}, note)));
}

function drawShares(scene, policy, made = null) {
  const row = ([move, share]) =>
    element("li", { className: move === made ? "made" : "" }, element("span", {}, wordsFor(scene, move)), element("meter", { value: share }), percent(share));
  return element("ol", { className: "shares", ariaLabel: "Probabilities" }, ...policy.map(row));
}
