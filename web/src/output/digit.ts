// Makes a drawing look like one of MNIST's digits: scaled to fit 20 pixels, with its centre of mass
// in the middle of 28.

const SIDE = 28;
const INNER_SIDE = 20;

/** The opacity of each pixel, from 0 to 1. Undefined if nothing is drawn. */
export function toDigit(drawing: HTMLCanvasElement): Float32Array | undefined {
  const { width, height } = drawing;
  const { data } = drawing.getContext("2d")!.getImageData(0, 0, width, height);
  let [left, top, right, bottom, mass, sumX, sumY] = [width, height, 0, 0, 0, 0, 0];
  for (let y = 0; y < height; y++) {
    for (let x = 0; x < width; x++) {
      const ink = data[4 * (y * width + x) + 3];
      if (ink === 0) continue;
      [left, right] = [Math.min(left, x), Math.max(right, x + 1)];
      [top, bottom] = [Math.min(top, y), Math.max(bottom, y + 1)];
      mass += ink;
      sumX += ink * (x + 0.5);
      sumY += ink * (y + 0.5);
    }
  }
  if (mass === 0) return undefined;

  const scale = INNER_SIDE / Math.max(right - left, bottom - top);
  const small = new OffscreenCanvas(SIDE, SIDE).getContext("2d")!;
  small.imageSmoothingQuality = "high";
  const [x, y] = [sumX, sumY].map((sum) => SIDE / 2 - (scale * sum) / mass);
  small.drawImage(drawing, x, y, width * scale, height * scale);
  const pixels = small.getImageData(0, 0, SIDE, SIDE).data;
  return Float32Array.from({ length: SIDE * SIDE }, (_, i) => pixels[4 * i + 3] / 255);
}
