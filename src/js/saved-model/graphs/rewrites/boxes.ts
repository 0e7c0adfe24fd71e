// Ops on boxes, each [y1, x1, y2, x2].
import {
  addN,
  concat,
  range,
  type Tensor,
  unstack,
  where,
  whileLoop,
  zeros,
} from "../../../index.js";
import type { Rewrite, Rewrites } from "../imported-node.js";

const cornersOf = (boxes: Tensor) => unstack(boxes.ensureShape([null, 4]).transpose([1, 0]));

/** For each box, `count` even steps from one edge to the other, as the pixels to blend. */
function samplesOf(from: Tensor, to: Tensor, count: Tensor, length: Tensor, nearest: boolean) {
  const [last, gaps] = [length, count].map((n) => n.sub(1).cast("float32"));
  const [start, end] = [from, to].map((edge) => edge.expandDims(1));
  const steps = range(count)
    .cast("float32")
    .mul(end.sub(start).mul(last).div(gaps.maximum(1)));
  const at = where(gaps.greater(0), start.mul(last).add(steps), start.add(end).mul(0.5).mul(last));
  const tap = (position: Tensor, weight: Tensor) => ({
    pixel: position.clip(0, last).cast("int32"),
    weight,
  });
  const past = at.sub(at.floor());
  return {
    inside: at.greaterEqual(0).logicalAnd(at.lessEqual(last)),
    taps: nearest
      ? [tap(at.add(0.5).floor(), at.onesLike())]
      : [tap(at.floor(), past.neg().add(1)), tap(at.ceil(), past)],
  };
}

const cropAndResize: Rewrite = (node, images, boxes, imageOfBox, size) => {
  const [top, left, bottom, right] = cornersOf(boxes);
  const [height, width] = [images.dim(1), images.dim(2)];
  const nearest = node.text("method") === "nearest";
  const rows = samplesOf(top, bottom, size.gather(0), height, nearest);
  const columns = samplesOf(left, right, size.gather(1), width, nearest);
  const down = (x: Tensor) => x.expandDims(2);
  const across = (x: Tensor) => x.expandDims(1);
  const pixels = images.reshape([-1, images.dim(3)]);
  const firstRow = imageOfBox.mul(height).expandDims(1);
  const terms = rows.taps.flatMap((row) =>
    columns.taps.map((column) =>
      pixels
        .gather(down(firstRow.add(row.pixel).mul(width)).add(across(column.pixel)))
        .cast("float32")
        .mul(down(row.weight).mul(across(column.weight)).expandDims(3)),
    ),
  );
  const inside = down(rows.inside).logicalAnd(across(columns.inside)).expandDims(3);
  return where(inside, addN(terms), node.float("extrapolation_value", 0));
};

/** Takes the best box that is left, and drops those that overlap it too much, until done. */
const nonMaxSuppression: Rewrite = (_, boxes, scores, most, maxOverlap, minScore) => {
  const [y1, x1, y2, x2] = cornersOf(boxes);
  const sides = [
    [y1, y2],
    [x1, x2],
  ].map(([a, b]) => [a.minimum(b), a.maximum(b)]);
  const areas = y2.sub(y1).mul(x2.sub(x1)).abs();
  const take = (taken: Tensor, left: Tensor) => {
    const best = where(left, scores, -Infinity).argMax(0);
    const [high, wide] = sides.map(([low, top]) =>
      top
        .minimum(top.gather(best))
        .sub(low.maximum(low.gather(best)))
        .maximum(0),
    );
    const shared = high.mul(wide);
    const overlap = shared.divNoNan(areas.add(areas.gather(best)).sub(shared));
    const stays = overlap.lessEqual(maxOverlap).logicalAnd(range(scores.dim(0)).notEqual(best));
    return [concat([taken, best.expandDims(0)], 0), left.logicalAnd(stays)];
  };
  const goesOn = (taken: Tensor, left: Tensor) => taken.dim(0).less(most).logicalAnd(left.any());
  return whileLoop(goesOn, take, [zeros([0], "int32"), scores.greater(minScore)])[0];
};

export const boxes: Rewrites = {
  CropAndResize: cropAndResize,
  NonMaxSuppressionV3: nonMaxSuppression,
};
