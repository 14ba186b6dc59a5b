const CAUSES = readJson("causes");
const videoRows = [...byId("videos").tBodies[0].rows];
let chosenRow;

function sortBy(table, header) {
  const ascending = header.ariaSort !== "ascending";
  for (const other of header.parentElement.cells) other.ariaSort = null;
  header.ariaSort = ascending ? "ascending" : "descending";
  const words = header.cellIndex === 0 || header.classList.contains("words");
  const compare = words ? new Intl.Collator("en", { numeric: true }).compare : (a, b) => a - b;
  const keyed = [...table.tBodies[0].rows].map((row) => {
    const text = row.cells[header.cellIndex].textContent;
    return [words ? text : Number(text.replaceAll(",", "")) || 0, row];
  });
  keyed.sort(([a], [b]) => (ascending ? compare(a, b) : compare(b, a)));
  table.tBodies[0].replaceChildren(...keyed.map(([, row]) => row));
}

function makeFilter(input, noun) {
  const id = input.dataset.filters;
  const rows = [...byId(id).tBodies[0].rows].map((row) => [
    row,
    [...row.querySelectorAll(".searched")].map((cell) => searchable(cell.textContent)).join("\n"),
  ]);
  input.hidden = !rows.length;
  if (!rows.length) return;
  input.oninput = () => {
    const query = searchable(input.value);
    for (const [row, text] of rows) row.hidden = !text.includes(query);
    const found = query ? `${rows.filter(([row]) => !row.hidden).length} of ` : "";
    byId(`${id}-count`).textContent = found + counted(rows.length, noun);
  };
  input.oninput();
}

/** Done here, so that the file itself holds each text in one piece. */
function markDifferences(cell) {
  const characters = [...cell.textContent];
  const parts = [];
  let done = 0;
  for (const [start, stop] of JSON.parse(cell.dataset.differs)) {
    const differing = characters.slice(start, stop).join("");
    parts.push(characters.slice(done, start).join(""), element("mark", "", differing));
    done = stop;
  }
  if (done) cell.replaceChildren(...parts, characters.slice(done).join(""));
}

const isFalse = (lane) => CAUSES[lane.stretches[0][2]] === "false_text";
const percentOf = (frame, frames) => `${(100 * frame) / frames}%`;

function drawLane(lane, { frames, labels }) {
  const marks = lane.stretches.map(([first, last, cause, label]) => {
    const mark = element("i", CAUSES[cause]);
    mark.style.left = percentOf(first, frames);
    mark.style.width = percentOf(last + 1 - first, frames);
    const span = first === last ? `Frame ${first + 1}` : `Frames ${first + 1} to ${last + 1}`;
    mark.tip = () => [
      `${span}: ${document.querySelector(`[data-cause=${CAUSES[cause]}]`).textContent}`,
      `${isFalse(lane) ? "Predicted" : "True"}: ${lane.label}`,
      labels[label] && `Predicted: ${labels[label]}`,
    ];
    return mark;
  });
  const switches = lane.switches.map(([frame, from, to]) => {
    const mark = element("i", "switch");
    mark.style.left = percentOf(frame, frames);
    mark.tip = () => [`Frame ${frame + 1}: Id switch`, from && to && `From ${from} to ${to}`];
    return mark;
  });
  const name = Object.assign(element("span", "", lane.label || "no id"), { title: lane.label });
  const track = element("div", "", ...marks, ...switches);
  return element("div", isFalse(lane) ? "lane false" : "lane", name, track);
}

function drawAxis(frames) {
  const least = frames / Math.max(byId("axis").clientWidth / 130, 2);
  const power = 10 ** Math.max(Math.floor(Math.log10(least)), 0);
  const step = [1, 2, 5, 10].map((factor) => factor * power).find((step) => step >= least);
  const ticks = [];
  for (let frame = 0; frame < frames - step / 3; frame += step) {
    ticks.push(element("span", "", frame + 1));
    ticks.at(-1).style.left = percentOf(frame, frames);
  }
  byId("axis").replaceChildren(element("span", "", "Frame"), element("div", "", ...ticks));
}

function showTimeline(row) {
  chosenRow?.classList.remove("chosen");
  (chosenRow = row).classList.add("chosen");
  const timeline = readJson(`timeline-${row.dataset.video}`);
  const { lanes, tracks } = timeline;
  if (byId("lane-order").value === "time") {
    lanes.sort((a, b) => isFalse(a) - isFalse(b) || a.stretches[0][0] - b.stretches[0][0]);
  }
  byId("timeline-name").textContent = row.cells[0].textContent;
  byId("lanes").replaceChildren(...lanes.map((lane) => drawLane(lane, timeline)));
  byId("lanes").parentElement.scrollTop = 0;
  drawAxis(timeline.frames);
  const shown = lanes.length < tracks ? `The worst ${lanes.length} of ` : "";
  byId("timeline-count").textContent =
    `${shown}${counted(tracks, "track")}. False ones are in italics. Point at a stretch to see ` +
    "its reading, or choose another video above.";
}

function showTip({ target, clientX, clientY }) {
  const tip = byId("tip");
  tip.hidden = !target.tip;
  if (tip.hidden) return;
  const [title, ...lines] = target.tip().filter(Boolean);
  tip.replaceChildren(element("b", "", title), ...lines.map((line) => element("p", "", line)));
  tip.style.left = 0;
  tip.style.left = `${Math.max(Math.min(clientX + 12, innerWidth - tip.offsetWidth - 24), 0)}px`;
  tip.style.top = `${clientY - tip.offsetHeight - 12}px`;
}

document.addEventListener("click", ({ target }) => {
  const header = target.closest(".sortable thead button")?.parentElement;
  if (header) sortBy(header.closest("table"), header);
  const video = target.closest("#videos tbody tr, #misreadings .link")?.closest("tr").dataset.video;
  if (video) {
    showTimeline(videoRows.find((row) => row.dataset.video === video));
    byId("timeline").scrollIntoView({ block: "nearest" });
  }
});
document.addEventListener("pointermove", showTip);
document.addEventListener("pointerdown", showTip);
byId("lane-order").onchange = () => showTimeline(chosenRow);
for (const input of document.querySelectorAll("[data-filters]")) {
  makeFilter(input, input.dataset.filters === "videos" ? "video" : "track");
}
document.querySelectorAll("[data-differs]").forEach(markDifferences);
showTimeline(videoRows[0]);
