// The server's media/crop.py. A box is [left, top, right, bottom].

import { LARGE, clamp, cut, gather, range, resize, round, shrink } from "./pixels.js";

export const sizeOf = ([left, top, right, bottom]) => Math.max(right - left, bottom - top);

export const squareOf = ([left, top, right, bottom]) => ({
  x: (left + right) / 2,
  y: (top + bottom) / 2,
  side: Math.sqrt((right - left) * (bottom - top)),
});

function cropInside(picture, { x, y, side }, size) {
  const fitted = Math.max(1, Math.min(round(side), picture.width, picture.height));
  const left = clamp(round(x - fitted / 2), 0, picture.width - fitted);
  const top = clamp(round(y - fitted / 2), 0, picture.height - fitted);
  return resize(cut(picture, left, top, fitted, fitted), size, size);
}

export const cropFace = (picture, box, size) => cropInside(picture, squareOf(box), size);

export const cropMiddle = (picture, size) =>
  cropInside(picture, { x: picture.width / 2, y: picture.height / 2, side: Infinity }, size);

export function cropSurroundings(picture, box, context, size) {
  const { x, y, side } = squareOf(box);
  if (side * context >= 4 * LARGE) {
    const smaller = shrink(picture, picture.width >> 1, picture.height >> 1);
    return cropSurroundings(smaller, box.map((edge) => edge / 2), context, size);
  }
  const whole = Math.max(2, round(side * context));
  const mirrored = (centre, length) => {
    const start = round(clamp(centre, 1, length - 1) - whole / 2);
    const first = Math.max(start, 0);
    const period = 2 * (Math.min(start + whole, length) - first);
    return range(start, start + whole).map((at) => {
      const phase = (((at - first) % period) + period) % period;
      return first + Math.min(phase, period - 1 - phase);
    });
  };
  return resize(gather(picture, mirrored(x, picture.width), mirrored(y, picture.height)), size, size);
}
