"use strict";
// The served page: the choice of game and agent, and the way to the server. The address holds the
// game's key, so a reload, Back and Forward find it again.

// The person's own move stays alone on the board for at least this long.
const PAUSE_MS = 400;

const [main, form, problem] = ["main", "form", "#problem"].map((name) => document.querySelector(name));
const place = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
const addressOf = (fields) => `#${new URLSearchParams(fields)}`;
const visit = (fields) => location.assign(addressOf(fields));
const chosen = () => Object.fromEntries(new FormData(form));
const showProblem = (reason) => void (problem.textContent = capital(reason));
let [lobby, visits] = [null, 0];

// Gives the answer, or nothing if the server refuses or the person has since gone elsewhere.
async function call(path, body = null, { refused = showProblem, pause = 0 } = {}) {
  const request = body ? { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) } : {};
  const [asked, paused] = [visits, new Promise((go) => setTimeout(go, pause))];
  main.ariaBusy = true;
  problem.textContent = "";
  const response = await fetch(`api/${path}`, request).catch(() => null);
  const answer = await response?.json().catch(() => null);
  await paused;
  if (asked !== visits) return;
  main.ariaBusy = false;
  if (!answer) return showProblem("The server gave no answer; see the terminal that started it.");
  return response.ok ? answer : void refused(answer.detail, response.status);
}

async function sit(go = visit) {
  const { game, agent, seat, simulations } = chosen();
  const made = await call("tables", { game, agent, seat: +seat, simulations: +simulations });
  if (made) go({ table: made.key });
}

function drawForm(wanted) {
  const game = lobby.games.find(({ name }) => name === wanted.game) ?? lobby.games[0];
  const agent = game.agents.find(({ name }) => name === wanted.agent) ?? game.agents[0];
  const named = (entries) => entries.map(({ name }) => [name, name]);
  const sizes = [[0, "none"], ...agent.searches.map((size) => [size, `${size} simulations`])];
  const fields = {
    game: ["Game", named(lobby.games)],
    agent: ["Agent", named(game.agents)],
    seat: ["Your seat", [[0, "first"], [1, "second"]].slice(0, game.players)],
    simulations: ["Search", sizes],
    rival: ["Watch it against", named(game.players > 1 ? game.agents : [agent])],
  };
  const labels = Object.entries(fields).map(([name, [title, options]]) => {
    const [label, select] = choice(title, options, wanted[name], () => (drawForm(chosen()), form.elements[name].focus()));
    select.name = name;
    label.hidden = options.length < 2;
    return label;
  });
  const watch = () => visit({ watch: Math.floor(1e9 * Math.random()), ...chosen() });
  form.replaceChildren(...labels.slice(0, -1), button("New game", () => sit()), labels.at(-1), button("Watch", watch));
}

function showGame(key, table) {
  const isBusy = () => main.ariaBusy === "true";
  // Gives the reason, if the person's change is refused.
  async function send(kind, first = "", second = "") {
    if (isBusy()) return null;
    let reason = null;
    const refused = (detail, status) => {
      // Another tab may have moved.
      if (status === 409) route();
      else if (status === 400 && kind !== "answer") reason = detail;
      else showProblem(detail);
    };
    const after = await call(`tables/${key}`, { turn: table.turn, kind, first, second }, { refused, pause: kind === "answer" ? PAUSE_MS : 0 });
    if (after) showGame(key, after);
    return reason;
  }
  const hint = () => !isBusy() && call(`tables/${key}/hint`);
  showTable(main, table, { send, hint, again: () => sit(), replay: () => visit({ table: key, replay: 1 }) });
  if (table.phase === "waiting") send("answer");
}

// The viewer's step and view go into the address too, with no entry in the history.
function keptInAddress() {
  const set = (fields, name, value) => {
    fields[name] = value;
    history.replaceState(null, "", addressOf(fields));
    return true;
  };
  return new Proxy(place(), { set });
}

async function route() {
  const here = place();
  let replay = null;
  visits += 1;
  main.ariaBusy = false;
  if (here.table) {
    const table = await call(`tables/${here.table}`);
    if (table) drawForm(table);
    if (table && !here.replay) showGame(here.table, table);
    if (table && here.replay) replay = await call(`tables/${here.table}/replay`);
  } else if (here.watch) {
    drawForm(here);
    replay = await call("watch", { game: here.game, seated: [here.agent, here.rival], seed: +here.watch, simulations: +here.simulations || 0 });
  } else if (lobby.study) {
    const report = element("iframe", { src: "reports/index.html", title: "The study's report" });
    main.replaceChildren(lobby.study.hasReport ? report : element("p", {}, "There is no report yet; run dvc repro."));
  } else {
    // Were this address kept, Back would lead to it, and start another game.
    sit((fields) => location.replace(addressOf(fields)));
  }
  if (replay) showReplay(main, replay, keptInAddress());
}

async function open() {
  if (!(lobby = await call("lobby"))) return;
  drawForm({ simulations: lobby.simulations });
  if (lobby.study) {
    const mlflow = element("a", { href: lobby.study.mlflow, rel: "noreferrer", title: "Start it with: mlflow ui" }, "MLflow");
    document.querySelector("nav").append(element("a", { href: "#" }, "Report"), mlflow);
  }
  window.onhashchange = route;
  route();
}

ignoreDoubleClicks();
open();
