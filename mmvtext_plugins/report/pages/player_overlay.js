// The boxes and their tags, drawn over the video.

const MOST_TAGS = 300; // more would hide the picture, and be slow to place

/** The boxes on this frame, in the canvas's own pixels. */
function visibleBoxes(width, height) {
  const [across, down] = [video.videoWidth || data.size[0], video.videoHeight || data.size[1]];
  const fit = Math.min(width / across, height / down);
  // The axes are scaled apart, since the boxes' pixels need not be square.
  const toX = (x) => width / 2 + (x / data.size[0] - 0.5) * across * fit;
  const toY = (y) => height / 2 + (y / data.size[1] - 0.5) * down * fit;
  return boxesOn(frame)
    .filter(({ hit }) => !hiddenRoles.has(hit.role))
    .map(({ hit, xs, ys }) => ({ hit, xs: xs.map(toX), ys: ys.map(toY) }))
    .map((box) => ({ ...box, ...boundsOf(box.xs, box.ys) }))
    .filter((box) => box.right >= 0 && box.bottom >= 0 && box.left <= width && box.top <= height);
}

const overlap = (a, b) =>
  Math.max(Math.min(a.right, b.right) - Math.max(a.left, b.left), 0) *
  Math.max(Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top), 0);

/** Draws a box's role, id and text above it. If that is not free: below it, or higher up. */
function drawTag(pen, box, taken, size, width, height) {
  const { hit } = box;
  const tag = isCorrected(hit) ? `${hit.id && `#${hit.id} `}${textOf(hit)}` : hit.tag;
  const parts = [[hit.role, "#000", hit.color], [tag, hit.color, "#000"]].filter(([text]) => text);
  const widths = parts.map(([text]) => pen.measureText(text).width + 8);
  const [long, tall] = [widths.reduce((sum, one) => sum + one, 0), size + 5];
  let left = Math.max(Math.min(box.left - 1, width - long), 0);
  const [above, ...higher] = [1, 2, 3, 4].map((steps) => box.top - steps * (tall + 1));
  const tops = [above, box.bottom + 1, ...higher].filter((y) => y >= 0 && y + tall <= height);
  const covered = (place) => taken.reduce((sum, other) => sum + overlap(place, other), 0);
  const [place] = (tops.length ? tops : [0])
    .map((top) => ({ left, top, right: left + long, bottom: top + tall }))
    .sort((a, b) => covered(a) - covered(b));
  taken.push(place);
  parts.forEach(([text, ground, ink], at) => {
    Object.assign(pen, { fillStyle: ground }).fillRect(left, place.top, widths[at], tall);
    Object.assign(pen, { fillStyle: ink }).fillText(text, left + 4, place.top + size);
    left += widths[at];
  });
}

function drawOverlay() {
  const canvas = byId("overlay");
  const { clientWidth: width, clientHeight: height } = canvas;
  [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
  const pen = canvas.getContext("2d");
  const size = width < 600 ? 10 : 13;
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = `${size}px ${getComputedStyle(document.body).fontFamily}`;
  pen.lineJoin = "round";
  const visible = visibleBoxes(width, height);
  for (const { hit, xs, ys } of byId("show-boxes").checked ? visible : []) {
    pen.globalAlpha = matches(hit) ? 1 : 0.35;
    pen.setLineDash(hit.role === "scene" ? [6, 4] : []);
    pen.beginPath();
    xs.forEach((x, corner) => pen.lineTo(x, ys[corner]));
    pen.closePath();
    for (const [color, thickness] of [["#000a", 4], [hit.color, 2]]) {
      Object.assign(pen, { strokeStyle: color, lineWidth: thickness }).stroke();
    }
  }
  pen.globalAlpha = 1;
  const taken = [...visible];
  const tagged = visible.filter(({ hit }) => (hit.tag || hit.role) && matches(hit));
  for (const box of byId("show-labels").checked ? tagged.slice(0, MOST_TAGS) : []) {
    drawTag(pen, box, taken, size, width, height);
  }
}
