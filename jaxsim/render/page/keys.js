// The keys. Outside a text field they do the same whichever control has the focus.

const PAN_STEP = 80; // screen pixels

/** Space and the arrows are taken, so Enter works the controls that it otherwise would not. */
function pressEnter(event) {
  const { target } = event;
  if (target.matches("[type=checkbox]")) target.click();
  // A page in a notebook's frame may not open a list, and leaves that to the browser.
  if (target.matches("select") && target.showPicker && window === window.top) {
    event.preventDefault();
    target.showPicker();
  }
}

function connectKeys(player) {
  const speed = byId("speed");
  const shiftSpeed = (by) =>
    (speed.selectedIndex = clamp(speed.selectedIndex - by, 0, SPEEDS.length - 1));
  const press = (id) => () => byId(id).closest("[hidden]") || byId(id).click();
  const keys = {
    " ": () => player.togglePlay(),
    arrowleft: (event) => player.seek(player.step - (event.shiftKey ? 10 : 1)),
    arrowright: (event) => player.seek(player.step + (event.shiftKey ? 10 : 1)),
    home: () => player.seek(0),
    end: () => player.seek(Infinity),
    p: press("earlier"),
    n: press("later"),
    arrowup: () => shiftSpeed(1),
    arrowdown: () => shiftSpeed(-1),
    "+": press("zoom-in"),
    "=": press("zoom-in"),
    "-": press("zoom-out"),
    0: press("fit"),
    w: () => player.pan(0, PAN_STEP),
    a: () => player.pan(PAN_STEP, 0),
    s: () => player.pan(0, -PAN_STEP),
    d: () => player.pan(-PAN_STEP, 0),
    g: press("goals"),
    f: () => player.history && byId("follow").click(),
    escape: () => player.select(null),
  };
  listen(player, document, "keydown", (event) => {
    const { target } = event;
    const key = event.key.toLowerCase();
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (target === byId("agent")) {
      if (key === "enter") player.goTo(player.history?.agent ?? null, target.value);
      if (key === "escape") player.select(player.history?.agent ?? null);
    }
    if (target.matches(".field")) {
      if (key === "enter" || key === "escape") target.blur();
    } else if (key === "enter") pressEnter(event);
    else if (Object.hasOwn(keys, key)) {
      event.preventDefault();
      keys[key](event);
    }
  });
}
