// Cutting and resizing as OpenCV does it on the server. A picture is { width, height, data }, in RGB.

const blank = (width, height) => ({ width, height, data: new Uint8Array(width * height * 3) });

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** Halves go to the even number, as in Python. */
export function round(value) {
  const nearest = Math.round(value);
  return nearest - value === 0.5 && nearest % 2 ? nearest - 1 : nearest;
}

/** The picture made of these columns and rows. */
export function gather(picture, columns, rows) {
  const out = blank(columns.length, rows.length);
  let to = 0;
  for (const y of rows) {
    for (const x of columns) {
      const from = (y * picture.width + x) * 3;
      out.data[to++] = picture.data[from];
      out.data[to++] = picture.data[from + 1];
      out.data[to++] = picture.data[from + 2];
    }
  }
  return out;
}

export const range = (start, end, step = 1) =>
  Array.from({ length: Math.max(0, Math.ceil((end - start) / step)) }, (_, at) => start + at * step);

export const cut = (picture, left, top, width, height) =>
  gather(picture, range(left, left + width), range(top, top + height));

// Each gives, for one place in the output, the places in the input and their weights.
const KERNELS = {
  area(at, scale) {
    const [start, end] = [at * scale, (at + 1) * scale];
    return range(Math.floor(start), end).map((x) => [x, (Math.min(x + 1, end) - Math.max(x, start)) / scale]);
  },
  linear(at, scale) {
    const centre = Math.fround((at + 0.5) * scale - 0.5);
    return [0, 1].map((step) => Math.floor(centre) + step).map((x) => [x, round(2048 * (1 - Math.abs(x - centre)))]);
  },
  cubic(at, scale) {
    const centre = (at + 0.5) * scale - 0.5;
    const weight = (d) => (d <= 1 ? (1.25 * d - 2.25) * d * d + 1 : ((-0.75 * d + 3.75) * d - 6) * d + 3);
    return [-1, 0, 1, 2].map((step) => Math.floor(centre) + step).map((x) => [x, weight(Math.abs(x - centre))]);
  },
};

function taps(kernel, from, to) {
  return range(0, to).map((at) => {
    const pairs = KERNELS[kernel](at, from / to);
    return { places: Int32Array.from(pairs, ([x]) => clamp(x, 0, from - 1)), weights: Float64Array.from(pairs, ([, w]) => w) };
  });
}

function resample(picture, width, height) {
  const kernel = width < picture.width ? "area" : "cubic";
  const out = blank(width, height);
  const across = taps(kernel, picture.width, width);
  const line = new Float64Array(picture.width * 3);
  const { data } = picture;
  let to = 0;
  for (const down of taps(kernel, picture.height, height)) {
    line.fill(0);
    down.places.forEach((y, tap) => {
      const [start, weight] = [y * line.length, down.weights[tap]];
      for (let at = 0; at < line.length; at++) line[at] += data[start + at] * weight;
    });
    for (const { places, weights } of across) {
      for (let channel = 0; channel < 3; channel++) {
        let sum = 0.5;
        for (let tap = 0; tap < places.length; tap++) sum += line[places[tap] * 3 + channel] * weights[tap];
        out.data[to++] = clamp(sum, 0, 255);
      }
    }
  }
  return out;
}

// In OpenCV's own integer steps. One level's difference can move a face's box, and so its score.
function resizeLinear({ data, ...from }, width, height) {
  const out = blank(width, height);
  const across = taps("linear", from.width, width);
  let to = 0;
  for (const down of taps("linear", from.height, height)) {
    for (const { places, weights } of across) {
      for (let channel = 0; channel < 3; channel++) {
        let sum = 2;
        for (let tap = 0; tap < 2; tap++) {
          const row = down.places[tap] * from.width * 3 + channel;
          const mixed = data[row + places[0] * 3] * weights[0] + data[row + places[1] * 3] * weights[1];
          sum += (down.weights[tap] * (mixed >> 4)) >> 16;
        }
        out.data[to++] = sum >> 2;
      }
    }
  }
  return out;
}

function halved(picture, width, height) {
  while (picture.width >= 2 * width && picture.height >= 2 * height) {
    const [columns, rows] = [picture.width >> 1, picture.height >> 1];
    const even = picture.width % 2 || picture.height % 2 ? cut(picture, 0, 0, 2 * columns, 2 * rows) : picture;
    picture = resample(even, columns, rows);
  }
  return picture;
}

export const LARGE = 1024;

export const resize = (picture, width, height) =>
  resample(halved(picture, Math.max(width, LARGE), Math.max(height, LARGE)), width, height);

export const shrink = (picture, width, height) => resizeLinear(halved(picture, width, height), width, height);
