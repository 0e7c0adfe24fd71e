// Resizing batches of images, whose axes are [batch, height, width, channels].
import { apply } from "../dispatch/apply.js";
import { type TensorLike, toTensor } from "../dispatch/convert.js";
import type { Tensor } from "../values/tensor.js";
import { ops } from "../wasm/op.js";
import { choice, type Indices, settings, toInt32, toVector } from "./arguments.js";
import { expandDims, squeeze } from "./layout.js";
import { cast } from "./values.js";

interface ResizeOptions {
  /** Bilinear by default. */
  method?: "bilinear" | "nearest";
}

/** Scales images, or one image, to [height, width], with half-pixel centres. Gives float32. */
export function resize(x: TensorLike, size: Indices, ...rest: [options?: ResizeOptions]): Tensor {
  const given = settings<ResizeOptions>("resize", rest, ["method"]);
  const method = choice("resize", "method", given.method, ["bilinear", "nearest"]);
  const images = toTensor(x, "resize");
  if (images.rank === 3) return squeeze(resize(expandDims(images), size, given), 0);
  const op = method === "nearest" ? ops.ResizeNearestNeighbor : ops.ResizeBilinear;
  const resized = apply(op, [images, toInt32(toVector(size, "resize"))], {
    half_pixel_centers: true,
  });
  return cast(resized, "float32");
}
