// What a mouse or a finger does on the board.

const CLICK_SLACK = 6; // screen pixels; a pointer that moves less has clicked
const MOST_NAMED = 6; // of the agents on a cell, and of its items

/** The first few of some things in words, and how many more there are. */
function firstFew(things, wordsOf) {
  const others = things.length - MOST_NAMED;
  const rest = others > 0 ? [`${NUMBERS.format(others)} more`] : [];
  return [...things.slice(0, MOST_NAMED).map(wordsOf), ...rest];
}

function agentWords(agents) {
  if (!agents.length) return "no agent";
  return `${agents.length > 1 ? "agents" : "agent"} ${firstFew(agents, String).join(", ")}`;
}

/** A list that tells of the agents, goals and items on a cell. */
function contentsOf(recording, frame, cell) {
  const isThere = (cells, agent) => isSame(cellOf(cells, agent), cell);
  const agents = agentsWhere(frame, (agent) => isThere(frame.positions, agent));
  const bound = agentsWhere(frame, (agent) => hasGoal(frame, agent) && isThere(frame.goals, agent));
  const items = itemsOn(frame, cell);
  const ofAgent = (agent) => {
    const item = servedItem(frame, agent);
    if (frame.idle?.[agent]) return `agent ${agent}, idle`;
    return `agent ${agent}${item < 0 ? "" : `, serves ${numberedItem(recording, frame, item)}`}`;
  };
  const ofItem = (item) => {
    if (!frame.assigned) return recording.itemNames[frame.item_kinds[item]] ?? "item";
    return `${numberedItem(recording, frame, item)}: ${agentWords(serversOf(frame, item))}`;
  };
  // Those that are served come first, so that a long pile does not hide them.
  const served = new Set(items.length > 1 ? frame.assigned : []);
  items.sort((a, b) => served.has(b) - served.has(a));
  return [
    ...firstFew(agents, ofAgent),
    ...(bound.length ? [`goal of ${agentWords(bound)}`] : []),
    ...firstFew(items, ofItem),
  ];
}

/** The frame around the cell that is pointed at, and words about it in a corner. */
class CellName {
  pointedAt = () => null; // gives the cell, which for a mouse changes with the view
  step = 0; // that the board shows

  constructor(board, heat) {
    Object.assign(this, { board, heat });
  }

  hover(x, y) {
    this.pointedAt = () => this.board.cellAt(x, y);
    this.show();
  }

  /** A tapped cell stays named while the view moves. `cell` may be null. */
  hold(cell) {
    this.pointedAt = () => cell;
    this.show();
  }

  show() {
    const cell = this.pointedAt();
    byId("cell-name").hidden = byId("cell-frame").hidden = !cell;
    if (!cell) return;
    const { recording } = this.board;
    const words = [
      cellWords(cell),
      ...contentsOf(recording, recording.frame(this.step), cell),
      ...recording.planesAt(this.step, cell),
      ...this.heat.wordsAt(cell),
    ];
    setText(byId("cell-name"), words.join(" · "));
    const { left, top, scale } = this.board;
    const box = { left: left + cell[1] * scale, top: top + cell[0] * scale, width: scale };
    // The name keeps out of the half that the cell is in.
    const isLow = box.top > this.board.canvas.height / 2;
    Object.assign(byId("cell-name").style, { top: isLow ? "4px" : "", bottom: isLow ? "" : "4px" });
    for (const [name, pixels] of Object.entries(box)) {
      byId("cell-frame").style[name] = `${pixels / devicePixelRatio}px`;
    }
  }
}

function connectPointer(player) {
  const { board, cellName } = player;
  const { canvas } = board;
  const onCanvas = ({ x, y }) => {
    const { left, top } = canvas.getBoundingClientRect();
    return [(x - left) * devicePixelRatio, (y - top) * devicePixelRatio];
  };
  const pointers = new Map(); // by id, where each one that is down was last
  let isClick = false;
  // The point between the pointers, and how far apart they are.
  const grip = () => {
    const [one, other = one] = pointers.values();
    const span = Math.hypot(one.x - other.x, one.y - other.y);
    return { x: (one.x + other.x) / 2, y: (one.y + other.y) / 2, span };
  };
  canvas.addEventListener("pointerdown", ({ button, pointerId, clientX: x, clientY: y }) => {
    if (button) return;
    canvas.setPointerCapture(pointerId);
    isClick = pointers.set(pointerId, { x, y }).size === 1;
  });
  canvas.addEventListener("pointermove", ({ pointerId, pointerType, clientX: x, clientY: y }) => {
    if (pointerType === "mouse") cellName.hover(...onCanvas({ x, y }));
    if (!pointers.has(pointerId)) return;
    const old = grip();
    isClick &&= Math.hypot(x - old.x, y - old.y) < CLICK_SLACK;
    if (isClick) return;
    pointers.set(pointerId, { x, y });
    const now = grip();
    const pinching = old.span > 0 && now.span > 0;
    if (pinching) player.moveView().zoom(now.span / old.span, ...onCanvas(old));
    if (!pinching || !byId("follow").checked) player.pan(now.x - old.x, now.y - old.y);
    player.redraw();
  });
  listen(player, canvas, "pointerup", ({ pointerId, pointerType, clientX: x, clientY: y }) => {
    if (!pointers.delete(pointerId) || !isClick) return;
    player.selectAt(...onCanvas({ x, y }));
    if (pointerType !== "mouse") cellName.hold(board.cellAt(...onCanvas({ x, y })));
  });
  canvas.addEventListener("pointerleave", ({ pointerType }) => {
    if (pointerType === "mouse") cellName.hold(null);
  });
  canvas.addEventListener("pointercancel", ({ pointerId }) => pointers.delete(pointerId));
  listen(player, canvas, "wheel", (event) => {
    event.preventDefault();
    player.moveView().zoom(ZOOM_STEP ** clamp(-event.deltaY / 100, -1, 1), ...onCanvas(event));
  });
}
