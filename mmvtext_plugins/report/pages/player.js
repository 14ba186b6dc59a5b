// Playing the video, and connecting the controls and the keys.

const OUTLINES = { play: "M4 2v12l10-6z", pause: "M3 2h4v12H3zM9 2h4v12H9z" };

let presentedSinceSeek = false;
let cameByTab = false; // then Space and Enter work the control that has the focus
let searchIsEntered = false; // then Space and the arrows in the search box work the video

function goTo(number) {
  video.pause();
  sought = Math.min(Math.max(number, 0), times.length - 1);
  // The frame's middle, so that rounding or jitter cannot land on a neighbour.
  video.currentTime = (times[sought] + endOf(sought)) / 2;
  followVideo();
  showEditor();
}

function show(number = frame) {
  frame = number;
  if (!video.seeking) byId("position").value = times[frame];
  byId("clock").textContent = clock(times[frame]);
  byId("frame").textContent = `frame ${frame + 1} of ${times.length}`;
  showEditor();
  followVideo();
  drawOverlay();
}

/** The clock runs a little apart from the picture, so this asks which frame was presented. */
function followPicture() {
  if (video.requestVideoFrameCallback) {
    video.requestVideoFrameCallback((_, { mediaTime }) => {
      presentedSinceSeek = true;
      show(frameAt(mediaTime));
      followPicture();
    });
  } else {
    if (!video.paused) show(frameAt(video.currentTime));
    requestAnimationFrame(followPicture);
  }
}

function fitStage() {
  const [across, down] = video.videoWidth ? [video.videoWidth, video.videoHeight] : data.size;
  byId("stage").style.aspectRatio = `${across} / ${down}`;
  const length = endOf(times.length - 1);
  const wasPicked = video.src.startsWith("blob:");
  const misfits = wasPicked && Math.abs(video.duration - length) > 1 + 0.02 * length;
  byId("misfit").hidden = !misfits;
  byId("lost").hidden = !video.error && !misfits;
  show();
}

const toggle = () => (video.paused ? video.play().catch(fitStage) : video.pause());
const step = (frames) => goTo(here() + frames);

/** What each key does, given the element that has the focus. */
function keysFor(target, way) {
  const playing = { " ": toggle, ArrowLeft: () => step(-1), ArrowRight: () => step(1) };
  const leaving = { Escape: () => target.blur() };
  if (target.matches(".reading")) return { ...leaving, Enter: () => acceptCue(way) };
  if (target === byId("search")) {
    const enter = () => {
      searchIsEntered = true;
      target.select();
      goToNextHit(way);
    };
    return { ...(searchIsEntered || !target.value ? playing : {}), Enter: enter };
  }
  if (cameByTab && target.matches("button, [type=checkbox], [type=file]")) {
    return { ...playing, " ": undefined };
  }
  return { ...playing, Enter: () => goToNextHit(way) };
}

document.onkeydown = (event) => {
  // Enter and Space also end the typing of a Chinese word. Safari tells that only by the code.
  const isComposing = event.isComposing || event.keyCode === 229;
  if (isComposing || event.altKey || event.ctrlKey || event.metaKey) return;
  if (event.key === "Tab") cameByTab = true;
  const action = keysFor(event.target, event.shiftKey ? -1 : 1)[event.key];
  if (!action) return;
  event.preventDefault();
  action();
};
// Firefox works a button or a checkbox when Space comes up, whatever was done when it went down.
document.addEventListener("keyup", (event) => {
  if (event.key === " " && !cameByTab) event.preventDefault();
});
document.addEventListener("pointerdown", () => (cameByTab = searchIsEntered = false));
window.onbeforeunload = (event) => void (atRisk && event.preventDefault());

video.onloadedmetadata = video.onloadeddata = video.onerror = fitStage;
video.onseeking = () => (presentedSinceSeek = false);
video.onseeked = () => show(presentedSinceSeek ? frame : frameAt(video.currentTime));
video.addEventListener("play", () => (sought = null));
video.onplay = video.onpause = () =>
  byId("play").querySelector("path").setAttribute("d", OUTLINES[video.paused ? "play" : "pause"]);
byId("play").onclick = byId("overlay").onclick = toggle;
byId("back").onclick = () => step(-1);
byId("on").onclick = () => step(1);
byId("position").max = times.at(-1);
byId("position").oninput = ({ target }) => {
  sought = null;
  video.currentTime = target.valueAsNumber;
};
byId("show-boxes").onchange = byId("show-labels").onchange = drawOverlay;
byId("sound").onchange = ({ target }) => (video.muted = !target.checked);
byId("enlarge").onclick = () =>
  document.fullscreenElement ? document.exitFullscreen() : byId("player").requestFullscreen();
byId("picker").onchange = ({ target }) => (video.src = URL.createObjectURL(target.files[0]));
byId("earlier").onclick = listEarlier;
byId("more").onclick = () => listHits(listed.from, listed.to + HITS_AT_ONCE);
for (const gesture of ["wheel", "touchmove", "pointerdown"]) {
  byId("list").addEventListener(gesture, () => (scrolledAt = performance.now()), { passive: true });
}
byId("search").oninput = () => {
  searchIsEntered = false;
  search();
};
byId("previous-cue").onclick = () => goToNextCue(-1);
byId("next-cue").onclick = () => goToNextCue(1);
byId("save").onclick = saveSrt;
byId("undo").onclick = undoChanges;
byId("only-doubtful").checked = foundCues.some((cue) => cue.doubtful);
byId("only-doubtful").parentElement.hidden = !byId("only-doubtful").checked;
new ResizeObserver(drawOverlay).observe(byId("stage"));

recallChanges();
arrangeCues();
showProgress();
listRoles();
search();
fitStage();
followPicture();
