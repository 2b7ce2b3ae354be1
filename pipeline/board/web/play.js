"use strict";
// The served page: the choice of game and agent, and the way to the server. The address holds the
// game's key, so a reload finds it again.

const [main, form, problem] = ["main", "form", "#problem"].map((name) => document.querySelector(name));
const place = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
const visit = (fields) => (location.hash = new URLSearchParams(fields));
let lobby;

// Gives null, and shows the reason, if the server refuses.
async function call(path, body = null) {
  const request = body ? { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) } : {};
  main.ariaBusy = true;
  problem.textContent = "";
  try {
    const response = await fetch(`api/${path}`, request);
    const answer = await response.json();
    if (response.ok) return answer;
    problem.textContent = answer.detail;
  } catch {
    problem.textContent = "The server gave no answer; see the terminal that started it.";
  } finally {
    main.ariaBusy = false;
  }
  return null;
}

async function sit({ game, agent, seat, simulations }) {
  const made = await call("tables", { game, agent, seat: +seat, simulations: +simulations });
  if (made) visit({ table: made.key });
}

function drawForm(chosen) {
  const game = lobby.games.find(({ name }) => name === chosen.game) ?? lobby.games[0];
  const agent = game.agents.find(({ name }) => name === chosen.agent) ?? game.agents[0];
  const named = (entries) => entries.map(({ name }) => [name, name]);
  const sizes = [[0, "none"], ...agent.searches.map((size) => [size, `${size} simulations`])];
  const fields = {
    game: ["Game", named(lobby.games)],
    agent: ["Agent", named(game.agents)],
    seat: ["Your seat", [[0, "first"], [1, "second"]].slice(0, game.players)],
    simulations: ["Search", sizes],
    rival: ["Watch it against", named(game.players > 1 ? game.agents : [agent])],
  };
  const read = () => Object.fromEntries(new FormData(form));
  const labels = Object.entries(fields).map(([name, [title, options]]) => {
    const [label, select] = choice(title, options, chosen[name], () => (drawForm(read()), form.elements[name].focus()));
    select.name = name;
    label.hidden = options.length < 2;
    return label;
  });
  const watch = () => visit({ watch: Math.floor(1e9 * Math.random()), ...read() });
  form.replaceChildren(...labels.slice(0, -1), button("New game", () => sit(read())), labels.at(-1), button("Watch", watch));
}

async function showGame(key, table) {
  const send = async (kind, first = "", second = "") => {
    if (main.ariaBusy === "true") return;
    const after = await call(`tables/${key}`, { turn: table.turn, kind, first, second });
    if (after) return showGame(key, after);
    // Another tab may have moved.
    const reason = problem.textContent;
    const now = await call(`tables/${key}`);
    if (now && now.turn !== table.turn) showGame(key, now);
    problem.textContent = reason;
  };
  const ask = (what) => call(`tables/${key}/${what}`);
  showTable(main, table, { send, ask, again: () => sit(table), replay: () => visit({ table: key, replay: 1 }) });
}

// The viewer's step and view go into the address too, with no entry in the history.
function keptInAddress() {
  const set = (fields, name, value) => {
    fields[name] = value;
    history.replaceState(null, "", `#${new URLSearchParams(fields)}`);
    return true;
  };
  return new Proxy(place(), { set });
}

async function route() {
  const here = place();
  let replay = null;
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
    sit(Object.fromEntries(new FormData(form)));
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

open();
