// Which agent serves which item: as arcs on the board, and as a list in the panel.

const MOST_SERVICES_DRAWN = 200; // with more agents, the arcs would hide the map
const MOST_SERVICES_LISTED = 100;
const BEND = 0.15; // of an arc, as a share of its length

/** An index into the items, or -1. */
function servedItem({ assigned, present }, agent) {
  return assigned && present[agent] ? assigned[agent] : -1;
}

/** Such as "order 17". */
function numberedItem({ itemNoun }, frame, item) {
  return `${itemNoun} ${frame.item_numbers?.[item] ?? item}`;
}

function agentsWhere({ present }, test) {
  return [...present.keys()].filter((agent) => present[agent] && test(agent));
}

function serversOf(frame, item) {
  return agentsWhere(frame, (agent) => servedItem(frame, agent) === item);
}

/** The items that are shown on a cell. */
function itemsOn({ items, item_kinds: kinds }, [row, col]) {
  const isThere = (item) => items[2 * item] === row && items[2 * item + 1] === col;
  return [...(kinds?.keys() ?? [])].filter((item) => kinds[item] >= 0 && isThere(item));
}

function drawsServices(recording, { agents, goals, items }) {
  const isFew = recording.agents <= MOST_SERVICES_DRAWN;
  return Boolean(agents && goals && items && isFew && recording.allFrames("assigned"));
}

/** An arc from each agent to its item, while that is shown. Lines along a row would merge. */
function drawServices(board, time) {
  const { pen, recording, scale } = board;
  const frame = recording.frame(stepAt(time));
  const { thin, point } = measuresOf(board);
  const ends = [];
  pen.beginPath();
  for (let agent = 0; agent < recording.agents; agent++) {
    const item = servedItem(frame, agent);
    if (item < 0 || frame.item_kinds[item] < 0) continue;
    const [from, to] = [recording.placeOf(agent, time), cellOf(frame.items, item)].map(point);
    const [right, down] = [to[0] - from[0], to[1] - from[1]];
    const bend = [from[0] + right / 2 + BEND * down, from[1] + down / 2 - BEND * right];
    pen.moveTo(...from);
    pen.quadraticCurveTo(...bend, ...to);
    ends.push(from, to);
  }
  strokeLine(pen, LINES.service, STYLE.INK, thin);
  // The arcs must not hide a label or a count.
  for (const end of ends) board.uncover(...end, 0.6 * scale);
}

/** An item's number, and its cell while it is shown. */
function itemWords(recording, frame, item) {
  const name = numberedItem(recording, frame, item);
  return frame.item_kinds[item] < 0 ? name : `${name}, on ${cellWords(cellOf(frame.items, item))}`;
}

function listServices(recording, frame) {
  byId("services").parentNode.hidden = !frame.assigned;
  if (!frame.assigned) return;
  setText(byId("services").previousElementSibling, `Who serves which ${recording.itemNoun}`);
  const agents = agentsWhere(frame, (agent) => frame.assigned[agent] >= 0);
  const rows = agents
    .slice(0, MOST_SERVICES_LISTED)
    .map((agent) => [
      link(`agent ${agent}`, { agent }),
      itemWords(recording, frame, frame.assigned[agent]),
    ]);
  const others = agents.length - rows.length;
  if (others) rows.push([`${NUMBERS.format(others)} more`, "Point at one on the map."]);
  setTerms(byId("services"), rows.length ? rows : [["no agent", ""]]);
}
