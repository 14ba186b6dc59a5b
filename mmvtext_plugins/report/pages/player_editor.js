// The subtitle editor: the lines of the cue that shows, each under its crop.

const CROP_HEIGHT = 40;
const VERTICAL_CROP_HEIGHT = 150;
const CROP_MARGIN = 0.2; // in line heights

let chosenCue = null; // the one last stepped to
let edited = []; // the lines that the editor shows
let atRisk = false; // whether there are changes that neither a file nor the browser keeps

const cuesToVisit = () => cues.filter((cue) => cue.doubtful || !byId("only-doubtful").checked);

function subtitleTick(line) {
  const tick = Object.assign(element("input", "included"), { type: "checkbox", line });
  Object.assign(tick, { checked: line.included, autocomplete: "off" });
  tick.title = tick.ariaLabel = "In the subtitles";
  tick.onchange = () => {
    Object.assign(line, { included: tick.checked, touched: true });
    for (const other of document.querySelectorAll(".included")) other.checked = other.line.included;
    arrangeCues();
    noteChange();
  };
  return tick;
}

function editorRow(line) {
  const field = Object.assign(element("input", "reading"), { value: line.text, dir: "auto" });
  Object.assign(field, { autocomplete: "off", ariaLabel: "Text of the line" });
  field.onfocus = () => video.pause();
  field.oninput = () => {
    line.text = field.value;
    for (const hit of line.hits) hit.searched = undefined;
    for (const row of [...byId("hits").children].filter(({ hit }) => hit.line === line)) {
      row.replaceWith(hitRow(row.hit));
    }
    noteChange();
  };
  const crop = Object.assign(element("canvas", "crop"), { width: 1, height: CROP_HEIGHT });
  return Object.assign(element("div", "line", crop, subtitleTick(line), field), { line });
}

/** Copies a line's part of the frame that shows, turned level. Several boxes give their bounds. */
function drawCrop(canvas, own) {
  let [{ xs, ys }] = own;
  if (own.length > 1) {
    const { left, top, right, bottom } = boundsOf(own.flatMap((b) => b.xs), own.flatMap((b) => b.ys));
    [xs, ys] = [[left, right, right, left], [top, top, bottom, bottom]];
  }
  const [scaleX, scaleY] = [video.videoWidth / data.size[0], video.videoHeight / data.size[1]];
  const [along, down] = [1, 3].map((to) => [(xs[to] - xs[0]) * scaleX, (ys[to] - ys[0]) * scaleY]);
  const [long, tall] = [along, down].map((side) => Math.max(Math.hypot(...side), 1));
  const margin = CROP_MARGIN * Math.min(long, tall);
  const [width, height] = [long + 2 * margin, tall + 2 * margin];
  const isVertical = canvas.parentElement.classList.toggle("vertical", tall > 1.5 * long);
  const most = isVertical ? VERTICAL_CROP_HEIGHT : CROP_HEIGHT;
  const zoom = Math.min(most / height, canvas.parentElement.clientWidth / width) * devicePixelRatio;
  [canvas.width, canvas.height] = [width, height].map((side) => Math.ceil(side * zoom));
  canvas.style.width = `${canvas.width / devicePixelRatio}px`;
  const axes = [...along.map((part) => part / long), ...down.map((part) => part / tall)];
  const toVideo = new DOMMatrix([...axes, xs[0] * scaleX, ys[0] * scaleY]).translate(-margin, -margin);
  const pen = canvas.getContext("2d");
  pen.setTransform(new DOMMatrix().scale(zoom).multiply(toVideo.inverse()));
  pen.drawImage(video, 0, 0);
}

function showEditor() {
  const showing = cues.filter((cue) => shows(cue, here()));
  if (showing.includes(chosenCue)) showing.sort((a, b) => (b === chosenCue) - (a === chosenCue));
  const wanted = [...new Set(showing.flatMap((cue) => cue.lines))];
  if (wanted.length !== edited.length || wanted.some((line, at) => line !== edited[at])) {
    byId("lines").replaceChildren(...(edited = wanted).map(editorRow));
  }
  const doubted = showing.filter((cue) => cue.doubtful && !cue.checked).flatMap((cue) => cue.lines);
  const onScreen = video.readyState > 1 && edited.length ? boxesOn(frame) : [];
  for (const row of byId("lines").children) {
    row.classList.toggle("doubtful", doubted.includes(row.line));
    const own = onScreen.filter(({ hit }) => hit.line === row.line);
    if (own.length) drawCrop(row.firstChild, own);
  }
}

function showProgress() {
  const doubtful = cues.filter((cue) => cue.doubtful);
  const left = doubtful.filter((cue) => !cue.checked).length;
  const changed = lines.filter(isChanged).length;
  byId("progress").textContent = [
    counted(writtenCues().length, "cue"),
    data.cues && (doubtful.length ? `${left} of ${doubtful.length} doubtful left` : "none doubtful"),
    changed && `${counted(changed, "line")} changed`,
  ].filter(Boolean).join(" · ");
  byId("undo").hidden = !changed;
}

function noteChange() {
  atRisk = !rememberChanges();
  showProgress();
  show();
}

/** Goes to the middle of the next cue's last stage, where a line that is typed in is whole. */
function goToNextCue(way) {
  const cue = stepFrom(cuesToVisit(), chosenCue, way);
  if (!cue) return;
  const starts = cue.lines.flatMap((line) => line.hits.map((hit) => hit.first));
  const latest = Math.max(cue.first, ...starts.filter((first) => first <= cue.last));
  chosenCue = cue;
  goTo((latest + cue.last) >> 1);
  byId("lines").querySelector(".reading")?.focus();
}

/** Marks the cue as checked and goes on. After the last one, only saving is left. */
function acceptCue(way) {
  const { line } = document.activeElement.parentElement;
  const isAccepted = (cue) => shows(cue, here()) && cue.lines.includes(line);
  chosenCue = cues.find(isAccepted);
  if (chosenCue) chosenCue.checked = true;
  noteChange();
  const isDone = way > 0 && cuesToVisit().every((cue) => cue.checked);
  if (!isDone) return goToNextCue(way);
  byId("save").focus();
  cameByTab = true;
}

function saveSrt() {
  const href = URL.createObjectURL(new Blob([toSrt()], { type: "application/x-subrip" }));
  Object.assign(element("a", ""), { href, download: `${data.stem}.srt` }).click();
  atRisk = false;
}

function undoChanges() {
  if (!confirm("Undo every change to the subtitles?")) return;
  for (const line of lines) Object.assign(line, line.found, { touched: false });
  for (const cue of foundCues) cue.checked = false;
  for (const hit of hits) hit.searched = undefined;
  byId("lines").replaceChildren(...(edited = []));
  arrangeCues();
  search();
  noteChange();
}
