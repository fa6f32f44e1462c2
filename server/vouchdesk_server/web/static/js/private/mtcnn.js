// The server's media/mtcnn.py, for one still.

import { sizeOf } from "./crop.js";
import { clamp, gather, range, round, shrink } from "./pixels.js";

const [CELL, STRIDE, BORDER, PYRAMID_STEP] = [12, 2, 2, 0.709];
const [PROPOSE, KEEP, FIRST_PASS, ACCEPT, ACCEPT_CLOSE_UP] = [0.6, 0.5, 0.3, 0.9, 0.7];
const BATCH = 256;

const area = ([left, top, right, bottom]) => Math.max(0, right - left) * Math.max(0, bottom - top);
const shared = (a, b) => area(a.map((edge, at) => (at < 2 ? Math.max : Math.min)(edge, b[at])));
const overUnion = (a, b) => shared(a, b) / (area(a) + area(b) - shared(a, b));
const overSmaller = (a, b) => shared(a, b) / Math.min(area(a), area(b));
const shift = (box, offsets) => box.map((edge, at) => edge + offsets[at] * (box[2 + (at % 2)] - box[at % 2]));

function strongest(found, most, overlap = overUnion) {
  const kept = [];
  for (const each of found.toSorted((a, b) => b.confidence - a.confidence)) {
    if (!kept.some(({ box }) => overlap(box, each.box) > most)) kept.push(each);
  }
  return kept;
}

function* pyramid(picture) {
  const shorter = Math.min(picture.width, picture.height);
  let level = picture;
  for (let scale = CELL / clamp(shorter / 14, 24, 56); shorter * scale >= CELL - BORDER; scale *= PYRAMID_STEP) {
    yield (level = shrink(level, round(picture.width * scale), round(picture.height * scale)));
  }
}

async function propose(pnet, picture) {
  const proposed = [];
  for (const level of pyramid(picture)) {
    const padded = (length) => range(-BORDER, length + BORDER).map((at) => clamp(at, 0, length - 1));
    const [offsets, confidences] = await pnet([gather(level, padded(level.width), padded(level.height))]);
    const [, rows, columns] = confidences.dims;
    const cells = [];
    confidences.data.forEach((confidence, cell) => {
      if (confidence <= PROPOSE) return;
      const [x, y] = [cell % columns, Math.floor(cell / columns)].map((at) => at * STRIDE - BORDER);
      cells.push({ box: [x, y, x + CELL, y + CELL], confidence, cell });
    });
    const scales = [picture.width / level.width, picture.height / level.height];
    for (const { box, confidence, cell } of strongest(cells, 0.5)) {
      const moved = shift(box, range(0, 4).map((edge) => offsets.data[edge * rows * columns + cell]));
      proposed.push({ box: moved.map((edge, at) => edge * scales[at % 2]), confidence });
    }
  }
  return strongest(proposed, 0.7);
}

function patch(picture, [left, top, right, bottom], size) {
  const step = Math.max(1, Math.floor((right - left) / (4 * size)));
  const places = (start, end, length) => {
    const inside = range(Math.max(start, 0), Math.min(end, length), step);
    const repeated = (gap, place) => Array(Math.floor(Math.max(0, gap) / step)).fill(place);
    return inside.length ? [...repeated(-start, inside[0]), ...inside, ...repeated(end - length, inside.at(-1))] : [];
  };
  const seen = gather(picture, places(left, right, picture.width), places(top, bottom, picture.height));
  return seen.data.length ? shrink(seen, size, size) : { width: size, height: size, data: new Uint8Array(size * size * 3) };
}

async function refine(network, picture, found, size, needed) {
  const squares = found.map(({ box }) => {
    const side = Math.max(round(sizeOf(box)), 1);
    const [x, y] = [0, 1].map((at) => round((box[at] + box[at + 2] - side) / 2));
    return [x, y, x + side, y + side];
  });
  const placed = [];
  for (const start of range(0, squares.length, BATCH)) {
    const batch = squares.slice(start, start + BATCH);
    const outputs = await network(batch.map((square) => patch(picture, square, size)));
    batch.forEach((square, at) => {
      const box = shift(square, outputs[0].data.subarray(4 * at, 4 * at + 4));
      placed.push({ box, confidence: outputs.at(-1).data[at] });
    });
  }
  return placed.filter(({ confidence }) => confidence > needed);
}

async function confirm(onet, picture, found, accept) {
  for (const needed of [FIRST_PASS, accept]) {
    found = strongest(await refine(onet, picture, found, 48, needed), 0.7, overSmaller);
  }
  return found;
}

function closeUps({ width, height }) {
  const shorter = Math.min(width, height);
  if (shorter < 2 * CELL || Math.max(width, height) >= 2 * shorter) return [];
  return [0.8, 1.05, 1.35].map((zoom) => ({
    box: [-1, -1, 1, 1].map((sign, at) => ([width, height][at % 2] + sign * shorter * zoom) / 2),
  }));
}

/** Each face's box, from left to right. */
export async function detect({ pnet, rnet, onet }, picture) {
  const likely = strongest(await refine(rnet, picture, await propose(pnet, picture), 24, KEEP), 0.6);
  let faces = await confirm(onet, picture, likely, ACCEPT);
  if (!faces.length) faces = await confirm(onet, picture, closeUps(picture), ACCEPT_CLOSE_UP);
  return faces.map(({ box }) => box).sort((a, b) => a[0] - b[0]);
}
