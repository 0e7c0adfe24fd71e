// Colour, warps and glimpses.
import { image, random, range, shape, type Tensor, where } from "../../../index.js";
import type { ImportedNode, Rewrite, Rewrites } from "../imported-node.js";

type TransformOptions = NonNullable<Parameters<typeof image.transform>[2]>;

const projectiveTransform: Rewrite = (node, images, transforms, outputShape, ...[fillValue]) =>
  image.transform(images, transforms, {
    interpolation: node.text("interpolation"),
    fillMode: node.text("fill_mode", "constant"),
    fillValue,
    outputShape,
  } as TransformOptions);

/** What a glimpse shows beyond the edges of its image: zeros, or noise like the image's pixels. */
function background(node: ImportedNode, images: Tensor, glimpses: Tensor): Tensor | 0 {
  const uniform = node.attr("uniform_noise").b ?? true;
  const noise = node.text("noise", "uniform") || (uniform ? "uniform" : "gaussian");
  if (noise === "zero") return 0;
  const axes = noise === "uniform" ? [1, 2, 3] : [1, 2];
  const [low, high] = [images.min(axes, { keepDims: true }), images.max(axes, { keepDims: true })];
  if (noise === "uniform") return random.uniform(shape(glimpses)).mul(high.sub(low)).add(low);
  const { mean, variance } = images.moments(axes, { keepDims: true });
  return random.normal(shape(glimpses)).mul(variance.sqrt()).add(mean).clip(low, high);
}

/** In the first version, an offset is always that of the centre, and `centered` always halves it. */
const extractGlimpse =
  (version: 1 | 2): Rewrite =>
  (node, images, size, offsets) => {
    const [centered, normalized] = ["centered", "normalized"].map((n) => node.attr(n).b ?? true);
    const [rows, columns] = [0, 1].map((axis) => {
      const [length, count] = [images.dim(axis + 1), size.gather(axis)];
      const whole = length.cast("float32");
      let start = offsets.gather([axis], 1);
      if (normalized) start = start.mul(whole);
      if (centered) start = start.div(version === 1 || normalized ? 2 : 1).add(whole.div(2));
      if (version === 1 || (centered && normalized))
        start = start.sub(count.cast("float32").div(2));
      const wanted = start.cast("int32").add(range(count));
      const pixels = wanted.clip(0, length.sub(1));
      return { pixels, inside: pixels.equal(wanted) };
    });
    const glimpses = images
      .gather(rows.pixels, { axis: 1, batchDims: 1 })
      .gather(columns.pixels, { axis: 2, batchDims: 1 });
    const inside = rows.inside.expandDims(2).logicalAnd(columns.inside.expandDims(1));
    return where(inside.expandDims(3), glimpses, background(node, images, glimpses));
  };

export const images: Rewrites = {
  AdjustContrastv2: (_, x, factor) => image.adjustContrast(x, factor),
  AdjustHue: (_, x, delta) => image.adjustHue(x, delta),
  AdjustSaturation: (_, x, factor) => image.adjustSaturation(x, factor),
  ExtractGlimpse: extractGlimpse(1),
  ExtractGlimpseV2: extractGlimpse(2),
  HSVToRGB: (_, x) => image.hsvToRgb(x),
  ImageProjectiveTransformV2: projectiveTransform,
  ImageProjectiveTransformV3: projectiveTransform,
  RGBToHSV: (_, x) => image.rgbToHsv(x),
};
