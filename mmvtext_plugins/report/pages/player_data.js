// The result: its frames' times, its boxes, and its hits, which are the appearances of each text.

const NUMBERS_A_BOX = 9; // its hit, then four corners
const NUMBERS_A_HIT = 5;

async function unpack(packed, ArrayType) {
  const text = atob(packed);
  const bytes = new Uint8Array(text.length).map((_, at) => text.charCodeAt(at));
  const inflated = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new ArrayType(await new Response(inflated).arrayBuffer());
}

function runningTotal(numbers) {
  let total = 0;
  return numbers.map((number) => (total += number));
}

const video = byId("video");
const data = readJson("data");
const times = runningTotal(await unpack(data.steps, Float64Array)).map((time) => time / 1e6);
const boxesUpTo = runningTotal(await unpack(data.counts, Int32Array));
const boxes = await unpack(data.boxes, Int32Array);
const hits = [];
for (let flat = await unpack(data.hits, Int32Array), at = 0; at < flat.length; at += NUMBERS_A_HIT) {
  const [label, role, first, last, y] = flat.subarray(at, at + NUMBERS_A_HIT);
  const [id, text, tag, color] = data.labels[label];
  hits.push({ id, text, tag, color, role: data.roles[role], first, last, y });
}

let frame = 0; // on the screen
let sought = null; // the frame last jumped to, from which steps count even before it shows

const here = () => sought ?? frame;
const shows = ({ first, last }, number) => first <= number && number <= last;
const endOf = (number) => times[number + 1] ?? 2 * times[number] - (times[number - 1] ?? -0.04);

/** How many items from the start pass a test that, once failed, all later items fail. */
function countWhile(items, passes) {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (passes(items[middle])) low = middle + 1;
    else high = middle;
  }
  return low;
}

// A browser rounds timestamps, at worst to the millisecond.
const frameAt = (time) => Math.max(countWhile(times, (start) => start <= time + 0.001) - 1, 0);

function clock(seconds) {
  const text = new Date(Math.max(seconds, 0) * 1000).toISOString();
  return times.at(-1) < 3600 ? text.slice(14, 21) : text.slice(11, 21);
}

/** The boxes of one frame, with their corners in the result's pixels. */
function boxesOn(number) {
  const found = [];
  for (let box = boxesUpTo[number - 1] ?? 0; box < boxesUpTo[number]; box++) {
    const [hit, ...points] = boxes.subarray(box * NUMBERS_A_BOX, (box + 1) * NUMBERS_A_BOX);
    const [xs, ys] = [0, 1].map((axis) => points.filter((_, at) => at % 2 === axis));
    found.push({ hit: hits[hit], xs, ys });
  }
  return found;
}

const boundsOf = (xs, ys) => ({
  left: Math.min(...xs),
  top: Math.min(...ys),
  right: Math.max(...xs),
  bottom: Math.max(...ys),
});

/**
 * The item after `current`, or before it if `way` is -1, going round at the ends.
 * Once the video has left `current`, the step starts from the frame that it has reached.
 */
function stepFrom(items, current, way) {
  const at = current && shows(current, here()) ? items.indexOf(current) : -1;
  const earlier = countWhile(items, ({ first }) => first < here());
  return items.at((at >= 0 ? at + way : earlier - (way < 0)) % items.length);
}
