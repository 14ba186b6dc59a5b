// The subtitles: cues made of lines, a person's changes to the lines, and the SRT.

const TOGETHER = 0.26; // in seconds: lines that start and end this close share a cue

/** Every hit belongs to one line. A line that was typed in, or is read word by word, has many. */
const lines = [];

function addLine(text, ownHits, included) {
  const line = { text, included, hits: ownHits, found: { text, included } };
  for (const hit of ownHits) hit.line = line;
  lines.push(line);
  return line;
}

/** The cues of spot's own SRT. A line that stays while another changes is in several of them. */
function readCues() {
  const hitsOf = new Map(hits.map((hit) => [hit.id, []]));
  for (const hit of hits) hitsOf.get(hit.id).push(hit);
  const known = new Map();
  const lineOf = (stored) => {
    const key = stored.ids.length ? JSON.stringify(stored) : stored;
    const own = stored.ids.flatMap((id) => hitsOf.get(String(id)) ?? []);
    if (!known.has(key)) known.set(key, addLine(stored.text, own, true));
    return known.get(key);
  };
  return (data.cues ?? []).map(({ first_frame: first, last_frame: last, lines: stored, ...cue }) => (
    { ...cue, first: first - 1, last: last - 1, ownLines: stored.map(lineOf) }
  ));
}

const foundCues = readCues();
const isSubtitle = ({ role, text }) => !data.cues && !!text && /^(subtitle|caption)$/.test(role);
const otherLines = hits.filter((hit) => !hit.line).map((hit) => addLine(hit.text, [hit], isSubtitle(hit)));
let cues = [];

const isChanged = ({ text, included, found }) => text !== found.text || included !== found.included;
const isCorrected = ({ line, text }) => line.text !== text && line.found.text === text;
const textOf = (hit) => (isCorrected(hit) ? hit.line.text : hit.text);

function showTogether(a, b) {
  const [early, late] = [Math.abs(a.start - b.start), Math.abs(a.end - b.end)];
  const shared = Math.min(a.end, b.end) - Math.max(a.start, b.start);
  return early < TOGETHER && late < TOGETHER && shared > early + late;
}

/** A line that is switched in joins the cue that shows with it, or else gets a cue of its own. */
function arrangeCues() {
  cues = [];
  const startingAt = new Map();
  const tickOf = ({ start }) => Math.floor(start / TOGETHER);
  const add = (cue, own) => {
    cues.push(Object.assign(cue, { lines: [...own] }));
    startingAt.set(tickOf(cue), [...(startingAt.get(tickOf(cue)) ?? []), cue]);
  };
  for (const cue of foundCues) add(cue, cue.ownLines);
  for (const line of otherLines.filter((one) => one.included || one.touched)) {
    const [{ first, last, y }] = line.hits;
    const own = { first, last, start: Math.max(times[first], 0), end: endOf(last) };
    const near = [-1, 0, 1].flatMap((step) => startingAt.get(tickOf(own) + step) ?? []);
    const cue = near.find((other) => showTogether(own, other));
    const below = cue?.lines.findIndex((other) => other.hits[0]?.y > y);
    if (cue) cue.lines.splice(below < 0 ? cue.lines.length : below, 0, line);
    else add(own, [line]);
  }
  cues.sort((a, b) => a.first - b.first || a.last - b.last);
}

const writtenLines = (cue) => cue.lines.filter(({ included, text }) => included && text.trim());
const writtenCues = () => cues.filter((cue) => writtenLines(cue).length);

function srtTime(seconds) {
  const milliseconds = Math.floor(seconds * 1000 + 1e-3);
  const hours = String(Math.floor(milliseconds / 3600000)).padStart(2, "0");
  return hours + new Date(milliseconds).toISOString().slice(13, 23).replace(".", ",");
}

/** The same text as to_srt in formats/subtitles.py writes, whose patterns these are. */
function toSrt() {
  const [markup, brace] = data.srtMarkup.map(
    (pattern) => new RegExp(pattern.replaceAll("\\w", "[\\p{L}\\p{N}_]"), "gu"),
  );
  const block = (cue, at) => {
    const text = writtenLines(cue).map((line) => line.text).join("\n");
    const plain = text.replace(markup, "$&\u2060").replace(brace, "\\{");
    return `${at + 1}\n${srtTime(cue.start)} --> ${srtTime(cue.end)}\n${plain}\n\n`;
  };
  return writtenCues().map(block).join("");
}

const STORE = `mmvtext ${data.digest} ${location.pathname}`;

/** Keeps the changes for the next visit. Gives false if the browser allows no storage. */
function rememberChanges() {
  const changed = lines.flatMap((line, at) => (isChanged(line) ? [[at, line.text, line.included]] : []));
  const checked = foundCues.flatMap((cue, at) => (cue.checked ? [at] : []));
  try {
    localStorage.setItem(STORE, JSON.stringify({ changed, checked }));
    return true;
  } catch {
    return false;
  }
}

function recallChanges() {
  try {
    const { changed, checked } = JSON.parse(localStorage.getItem(STORE));
    for (const [at, text, included] of changed) Object.assign(lines[at], { text, included });
    for (const at of checked) foundCues[at].checked = true;
  } catch {
    // Nothing was kept.
  }
}
