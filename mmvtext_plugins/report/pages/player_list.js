// The list of hits: searching, filtering by role, and following the video.

const HITS_AT_ONCE = 200;
const PAUSE_AFTER_SCROLLING = 4000; // in ms: for so long the list stays where a person put it

const hiddenRoles = new Set();
let query = "";
let found = hits;
let listed = { from: 0, to: 0 }; // the part of `found` that has rows
let chosenHit = null; // the one last jumped to
let followed = null;
let scrolledAt = -Infinity;

function matches(hit) {
  hit.searched ??= searchable(textOf(hit) || hit.tag);
  return !hiddenRoles.has(hit.role) && (hit.searched.includes(query) || `#${hit.id}` === query);
}

function withQueryMarked(text) {
  const typed = byId("search").value.trim();
  const at = typed ? text.toLowerCase().indexOf(typed.toLowerCase()) : -1;
  if (at < 0) return [text];
  const end = at + typed.length;
  return [text.slice(0, at), element("mark", "", text.slice(at, end)), text.slice(end)];
}

function hitRow(hit) {
  const jump = (className, title, seconds) =>
    Object.assign(element("button", className, clock(seconds)), { title });
  const [start, end] = [
    jump("start", "Go to its first frame", times[hit.first]),
    jump("end", "Go to its last frame", endOf(hit.last)),
  ];
  const text = textOf(hit);
  const tick = subtitleTick(hit.line);
  const role = element("span", "role", hit.role);
  role.dataset.role = hit.role;
  const row = element(
    "div",
    "hit",
    tick,
    element("span", "times", start, end),
    text ? element("span", "text", ...withQueryMarked(text)) : element("i", "faint", "no text"),
    element("span", "tags", role, element("span", "faint", hit.id && `#${hit.id}`)),
  );
  row.style.borderColor = hit.color;
  row.onclick = ({ target }) => {
    if (target === tick) return;
    followed = chosenHit = hit;
    goTo(target === end ? hit.last : hit.first);
  };
  return Object.assign(row, { hit });
}

function listHits(from, to) {
  listed = { from: Math.max(from, 0), to: Math.min(to, found.length) };
  byId("hits").replaceChildren(...found.slice(listed.from, listed.to).map(hitRow));
  byId("earlier").hidden = !listed.from;
  byId("more").hidden = listed.to === found.length;
  markShowing();
}

function listEarlier() {
  const height = byId("list").scrollHeight - byId("list").scrollTop;
  listHits(listed.from - HITS_AT_ONCE, listed.to);
  byId("list").scrollTop = byId("list").scrollHeight - height;
}

function markShowing() {
  for (const row of byId("hits").children) {
    row.classList.toggle("showing", shows(row.hit, frame));
    row.classList.toggle("chosen", row.hit === chosenHit && shows(row.hit, here()));
  }
}

/** Keeps the row of the hit that was jumped to in view, or else that of the latest to start. */
function followVideo() {
  markShowing();
  const stays = sought !== null && chosenHit && shows(chosenHit, sought);
  const latest = Math.max(countWhile(found, ({ first }) => first <= here()) - 1, 0);
  const at = stays && found.includes(chosenHit) ? found.indexOf(chosenHit) : latest;
  const isHeld = !video.paused && performance.now() - scrolledAt < PAUSE_AFTER_SCROLLING;
  if (!found.length || found[at] === followed || isHeld) return;
  followed = found[at];
  if (at < listed.from || at >= listed.to) listHits(at - HITS_AT_ONCE / 4, at + HITS_AT_ONCE);
  const row = byId("hits").children[at - listed.from];
  const [outer, inner] = [byId("list"), row].map((one) => one.getBoundingClientRect());
  if (inner.top < outer.top || inner.bottom > outer.bottom) centreIn(byId("list"), row);
}

function drawMarks() {
  const canvas = byId("marks");
  const pen = canvas.getContext("2d");
  const toX = (number) => (canvas.width * times[number]) / (times.at(-1) || 1);
  pen.clearRect(0, 0, canvas.width, 1);
  pen.fillStyle = getComputedStyle(canvas).color;
  for (const { first, last } of query ? found : []) {
    pen.fillRect(toX(first) - 1, 0, toX(last) - toX(first) + 3, 1);
  }
}

function search() {
  query = searchable(byId("search").value);
  found = hits.filter(matches);
  const hint = query && found.length ? ". Enter goes to the next." : "";
  byId("found").textContent = counted(found.length, query ? "hit" : "line") + hint;
  chosenHit = null;
  followed = found[Math.max(countWhile(found, ({ first }) => first <= here()) - 1, 0)];
  listHits(0, HITS_AT_ONCE);
  byId("list").scrollTop = 0;
  if (!query) followed = null; // a search shows its first hits, and otherwise the list follows
  drawMarks();
  show();
}

function goToNextHit(way) {
  if (!found.length) return;
  chosenHit = stepFrom(found, chosenHit, way);
  followed = null;
  const place = (found.indexOf(chosenHit) + 1).toLocaleString("en");
  byId("found").textContent = `${place} of ${counted(found.length, query ? "hit" : "line")}`;
  goTo(chosenHit.first);
}

function listRoles() {
  const counts = new Map();
  for (const { role } of hits) counts.set(role, (counts.get(role) ?? 0) + 1);
  const order = ["subtitle", "caption", "title", "watermark", "clock", "ticker", "scene"];
  const roles = [...new Set([...order, ...counts.keys()])].filter((role) => counts.has(role));
  for (const role of roles.some(Boolean) ? roles : []) {
    const tick = Object.assign(element("input", ""), { type: "checkbox", checked: true });
    tick.autocomplete = "off";
    tick.onchange = () => {
      hiddenRoles[tick.checked ? "delete" : "add"](role);
      search();
    };
    const label = element("label", "role", tick, `${role || "no role"} ${counts.get(role)}`);
    label.dataset.role = role;
    byId("roles").append(label);
  }
}
