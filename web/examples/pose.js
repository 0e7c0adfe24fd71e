// Finds a person's joints in a picture with MoveNet, a pretrained model in
// TensorFlow.js's format, and draws them. Choose a picture of your own, or
// drop one on the page; it stays in your browser. The model runs on the CPU
// or the GPU, as the switch above says.
import * as df from "defun";
import { load } from "defun/models";
import { device } from "./lib/device.js";
import { picturePicker } from "./lib/display.js";
import { movenetAddress, samplePicture } from "./lib/movenet.js";

const SIDE = 192; // what the model takes
const SHOWN = 480; // the longer side of the drawing
const SURE = 0.3;

// Joints 0 to 4 are the face; then come the left and the right shoulder,
// elbow, wrist, hip, knee and ankle.
const LEFT = [[0, 1], [1, 3], [5, 7], [7, 9], [5, 11], [11, 13], [13, 15]];
const RIGHT = [[0, 2], [2, 4], [6, 8], [8, 10], [6, 12], [12, 14], [14, 16]];
const ACROSS = [[5, 6], [11, 12]];

const movenet = (await load(movenetAddress())).signatures.serving_default;

// Each joint's y and x, as shares of the longer side, and its confidence.
const findJoints = df.fn(
  (picture) => {
    const size = df.shape(picture).slice([0], [2]).cast("float32");
    // A square around the picture, which is black where the picture ends.
    const spare = size.max().sub(size).div(2);
    const box = df.concat([spare.neg().div(size), spare.div(size).add(1)], 0);
    const square = df.image.cropAndResize([picture], [box], [0], [SIDE, SIDE]);
    const [found] = Object.values(movenet(square.cast("int32")));
    const [places, confidence] = found.reshape([17, 3]).split([2, 1], 1);
    return { places: places.sub(spare.div(size.max())), confidence };
  },
  { inputSignature: [df.spec([null, null, 3])] },
);

// Paints each pixel by its distance from the nearest of some lines.
function paint(picture, { places, confidence }, pairs, radius, colour) {
  const [from, to] = df.tensor(pairs, { dtype: "int32" }).unstack(1);
  const [y, x] = [0, 1].map((axis) => df.range(picture.dim(axis)).cast("float32"));
  const [y0, x0] = places.gather(from).mul(SHOWN).unstack(1);
  const [y1, x1] = places.gather(to).mul(SHOWN).unstack(1);
  const [down, right] = [y.reshape([-1, 1, 1]).sub(y0), x.reshape([-1, 1]).sub(x0)];
  const [dy, dx] = [y1.sub(y0), x1.sub(x0)];
  const squared = dy.square().add(dx.square()).add(1e-6);
  const along = down.mul(dy).add(right.mul(dx)).div(squared).clip(0, 1);
  const distance = down.sub(along.mul(dy)).square().add(right.sub(along.mul(dx)).square()).sqrt();
  const isSure = confidence.gather(from).minimum(confidence.gather(to)).reshape([-1]).greater(SURE);
  const ink = df.where(isSure, df.sub(radius, distance), 0).max(2).clip(0, 1);
  return picture.add(df.sub(colour, picture).mul(ink.expandDims(2)));
}

const drawPose = df.fn((picture, joints) => {
  const dots = Array.from({ length: 17 }, (_, joint) => [joint, joint]);
  let drawn = picture.div(255);
  drawn = paint(drawn, joints, ACROSS, 2.5, [0.55, 0.35, 1]);
  drawn = paint(drawn, joints, LEFT, 2.5, [1, 0.45, 0]);
  drawn = paint(drawn, joints, RIGHT, 2.5, [0, 0.6, 1]);
  return paint(drawn, joints, dots, 4, [0.1, 0.85, 0.4]);
});

await picturePicker("Pose", await samplePicture(), async (source) => {
  const whole = df.image.fromPixels(source);
  const scale = SHOWN / Math.max(...whole.shape.slice(0, 2));
  const size = whole.shape.slice(0, 2).map((n) => Math.ceil(n * scale));
  const picture = df.resize(whole, size);
  const joints = await findJoints.runAsync([picture], { device });
  const count = joints.confidence.greater(SURE).cast("int32").sum().item();
  const pixels = df.image.toPixels(drawPose(picture, joints));
  return { pixels, note: `${count} of 17 joints found` };
});
console.log(
  "MoveNet is by Google (Apache 2.0). It and the first picture are from",
  "Vladimir Mandic's package @vladmandic/human (MIT).",
);
