const ROWS_AT_ONCE = 200;
const CAUSES = readJson("causes");
const videos = [];
for (const row of byId("videos").tBodies[0].rows) {
  const [name, scenario] = [...row.cells].map((cell) => cell.textContent);
  videos[row.dataset.video] = { row, name, searched: searchedIn(name, scenario) };
}
let chosen = {}; // the video whose timeline is shown, and the lane that is picked out in it

function searchedIn(...texts) {
  return texts.map(searchable).join("\n");
}

function sortBy(table, header) {
  const ascending = header.ariaSort !== "ascending";
  for (const other of header.parentElement.cells) other.ariaSort = null;
  header.ariaSort = ascending ? "ascending" : "descending";
  const words = header.cellIndex === 0 || header.classList.contains("words");
  const compare = words ? new Intl.Collator("en", { numeric: true }).compare : (a, b) => a - b;
  const keyed = [...table.tBodies[0].rows].map((row) => {
    const text = row.cells[header.cellIndex].textContent;
    return [words ? text : Number(text.replaceAll(",", "")), row];
  });
  // A dash is no score, so it goes last in both directions.
  const dashesLast = (a, b) => Number.isNaN(a) - Number.isNaN(b);
  keyed.sort(([a], [b]) => dashesLast(a, b) || (ascending ? compare(a, b) : compare(b, a)) || 0);
  table.tBodies[0].replaceChildren(...keyed.map(([, row]) => row));
}

const someOf = (query, some, all, noun) =>
  (query ? `${some.length.toLocaleString("en")} of ` : "") + counted(all.length, noun);

function filterVideos(query) {
  for (const { row, searched } of videos) row.hidden = !searched.includes(query);
  const found = videos.filter(({ row }) => !row.hidden);
  byId("videos-count").textContent = someOf(query, found, videos, "video");
}

function withRangesMarked(text, ranges) {
  const characters = [...text];
  const parts = [];
  let done = 0;
  for (const [start, stop] of ranges) {
    const differing = characters.slice(start, stop).join("");
    parts.push(characters.slice(done, start).join(""), element("mark", "", differing));
    done = stop;
  }
  return [...parts, characters.slice(done).join("")].filter(Boolean);
}

function misreadingRow({ fields }) {
  const [place, lane, track, frame, misread, boxes, truth, reading, ...rest] = fields;
  const [trueRanges, readRanges, crop] = rest;
  const video = videos[place];
  const link = video.row.querySelector(".link").cloneNode(true);
  link.onclick = () => openTimeline(video, lane);
  const where = `${track === -1 ? "" : `track ${track}, `}frame ${frame + 1}`;
  const row = element(
    "tr",
    "",
    element("td", "text true", ...withRangesMarked(truth, trueRanges)),
    element("td", "text predicted", ...withRangesMarked(reading, readRanges)),
    element("td", "", `${misread} `, element("span", "faint", `of ${boxes}`)),
    element("td", "words", link, element("p", "faint", where)),
  );
  if (row.cells.length < byId("misreadings").rows[0].cells.length) {
    const src = `data:image/jpeg;base64,${crop}`;
    const image = crop ? Object.assign(element("img", ""), { src, alt: "" }) : "";
    row.prepend(element("td", "crop", image));
  }
  return row;
}

const misreadings = readJson("misread").map((fields) => ({ video: videos[fields[0]], fields }));

/** Searches every misreading in the file, and lists the hits a part at a time. */
function filterMisreadings(query) {
  const body = byId("misreadings").tBodies[0];
  const matches = (one) =>
    (one.searched ??= searchedIn(one.video.name, ...one.fields.slice(6, 8))).includes(query);
  const found = query ? misreadings.filter(matches) : misreadings;
  byId("more").onclick = () => {
    const listed = body.rows.length;
    body.append(...found.slice(listed, listed + ROWS_AT_ONCE).map(misreadingRow));
    byId("more").hidden = body.rows.length === found.length;
    byId("more").textContent = `Show more (${body.rows.length} of ${found.length} are listed)`;
  };
  body.replaceChildren();
  byId("more").onclick();
  byId("misreadings").parentElement.scrollTop = 0;
  byId("misreadings-count").textContent = someOf(query, found, misreadings, "true track");
  const inAll = videos.reduce((sum, { row }) => sum + Number(row.dataset.misread), 0);
  const leftOut = counted(inAll - misreadings.length, "more track");
  byId("left-out").textContent =
    inAll > misreadings.length ? `To keep this file small, it leaves out ${leftOut}.` : "";
}

const percentOf = (frame, frames) => `${(100 * frame) / frames}%`;

function drawLane(lane, { frames, labels }) {
  const marks = lane.stretches.map(([first, last, cause, label]) => {
    const mark = element("i", CAUSES[cause]);
    mark.style.left = percentOf(first, frames);
    mark.style.width = percentOf(last + 1 - first, frames);
    const span = first === last ? `Frame ${first + 1}` : `Frames ${first + 1} to ${last + 1}`;
    mark.tip = () => [
      `${span}: ${document.querySelector(`[data-cause=${CAUSES[cause]}]`).textContent}`,
      `${lane.false ? "Predicted" : "True"}: ${lane.label}`,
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
  const row = element("div", lane.false ? "lane false" : "lane", name, track);
  row.classList.toggle("chosen", lane.lane === chosen.lane);
  return row;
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

function showTimeline(video, lane) {
  chosen.video?.row.classList.remove("chosen");
  chosen = { video, lane };
  video.row.classList.add("chosen");
  const timeline = readJson(`timeline-${video.row.dataset.video}`);
  const { lanes, true_tracks: trueTracks, false_tracks: falseTracks } = timeline;
  if (byId("lane-order").value === "time") {
    lanes.sort((a, b) => a.false - b.false || a.stretches[0][0] - b.stretches[0][0]);
  }
  byId("timeline-name").textContent = video.name;
  byId("lanes").replaceChildren(...lanes.map((lane) => drawLane(lane, timeline)));
  drawAxis(timeline.frames);
  const [scroller, picked] = [byId("lanes").parentElement, byId("lanes").querySelector(".chosen")];
  scroller.scrollTop = 0;
  if (picked) centreIn(scroller, picked);
  byId("timeline-count").textContent = [
    `${counted(trueTracks, "true track")}, and in italics`,
    `${counted(falseTracks, "predicted track")} with false text.`,
    lanes.length < trueTracks + falseTracks ? `Only the worst ${lanes.length} are drawn.` : "",
    lane !== undefined && !picked ? "The track that you chose is not among them." : "",
    "Point at a stretch to see its reading, or choose another video above.",
  ].join(" ");
}

function openTimeline(video, lane) {
  showTimeline(video, lane);
  byId("timeline").scrollIntoView({ block: "nearest" });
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
  const row = target.closest("#videos tbody tr");
  if (row) openTimeline(videos[row.dataset.video]);
});
document.addEventListener("pointermove", showTip);
document.addEventListener("pointerdown", showTip);
// Captured, since the scrolling of a box within the page does not bubble.
document.addEventListener("scroll", () => (byId("tip").hidden = true), true);
byId("lane-order").onchange = () => showTimeline(chosen.video, chosen.lane);
for (const input of document.querySelectorAll("[data-filters]")) {
  const filter = input.dataset.filters === "videos" ? filterVideos : filterMisreadings;
  input.oninput = () => filter(searchable(input.value));
  input.oninput();
}
showTimeline(videos[byId("videos").tBodies[0].rows[0].dataset.video]);
