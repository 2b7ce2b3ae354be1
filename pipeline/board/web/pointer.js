"use strict";
// What a mouse or a finger means: a drag is a move, and a double click is one click.

// The second click would land on whatever the first has put there. Only a replay's steps and a
// form's fields are meant to be pressed in quick succession. Not every browser counts taps.
function ignoreDoubleClicks() {
  let first = null;
  const isRepeat = (event) =>
    event.detail > 1 || (first && event.timeStamp - first.timeStamp < 300 && Math.hypot(event.screenX - first.screenX, event.screenY - first.screenY) < 8);
  const stop = (event) => (event.preventDefault(), event.stopPropagation());
  const click = (event) => {
    if (!event.detail) return;
    if (!isRepeat(event)) first = event.target.closest(".steps, label") ? null : event;
    else if (first) stop(event);
  };
  addEventListener("click", click, true);
  addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && stop(event), true);
}

// `lift(from)` is called as a piece leaves its cell. `drop(from, to)` has no `to` off the board.
function allowDragging(stage, lift, drop) {
  let pressed = null;
  stage.onpointerdown = (event) => {
    const cell = event.target.closest(".cell:has(> .piece:not(.hidden))");
    pressed = cell && { cell, x: event.clientX, y: event.clientY };
  };
  stage.onpointermove = (event) => {
    if (!pressed || !event.buttons) return;
    const [x, y] = [event.clientX - pressed.x, event.clientY - pressed.y];
    if (Math.hypot(x, y) < 8 && !pressed.isDragged) return;
    if (!pressed.isDragged) lift(pressed.cell.dataset.key);
    pressed.isDragged = true;
    stage.setPointerCapture(event.pointerId);
    pressed.cell.classList.add("dragged");
    pressed.cell.firstChild.style.translate = `${x}px ${y}px`;
  };
  stage.onpointerup = stage.onpointercancel = (event) => {
    const from = pressed?.isDragged && pressed.cell.dataset.key;
    pressed = null;
    const below = event.type === "pointerup" ? document.elementFromPoint(event.clientX, event.clientY)?.closest(".cell") : null;
    if (from) drop(from, below?.dataset.key);
  };
}
