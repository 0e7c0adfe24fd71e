import assert from "node:assert/strict";
import { after, before, describe, it } from "node:test";
import * as df from "defun";
import * as esbuild from "esbuild";
import { launchChromium, needsBrowser } from "../support/browser.js";
import { ROOT } from "../support/scratch.js";

const { fromPixels, toPixels } = df.image;
const RGBA = [255, 0, 0, 255, 10, 200, 30, 128];
const pair = (bytes) => ({ data: Uint8ClampedArray.from(bytes), width: 2, height: 1 });
const bytesOf = (picture) => [...toPixels(picture).data];

describe("fromPixels", () => {
  it("gives bytes, with the channels that are asked for", () => {
    assert.equal(String(fromPixels(pair(RGBA))), "uint8[1,2,3] [[[255, 0, 0], [10, 200, 30]]]");
    assert.deepEqual([...fromPixels(pair(RGBA), { channels: 4 }).data()], RGBA);
    // 0.299 * 255, and 2.99 + 117.4 + 3.42.
    assert.deepEqual(fromPixels(pair(RGBA), { channels: 1 }).toArray(), [[[76], [124]]]);
  });

  it("takes a decoder's gray or RGB bytes, and copies them", () => {
    const data = Buffer.from([1, 2, 3, 4, 5, 6]);
    const [rgb, gray] = [2, 6].map((width) =>
      fromPixels({ data, width, height: 1 }, { channels: 4 }),
    );
    data.fill(0);
    assert.deepEqual([...rgb.data()], [1, 2, 3, 255, 4, 5, 6, 255]);
    assert.deepEqual(gray.toArray()[0][5], [6, 6, 6, 255]);
  });

  it("refuses what is no picture", () => {
    for (const [args, message] of [
      [[pair([1, 2, 3])], /2 by 1 pixels must be 1, 3 or 4 bytes/],
      [[{ ...pair([]), data: new Float32Array(8) }], /must be 1, 3 or 4 bytes/],
      [["cat.png"], /expected \{data, width, height\}/],
      [[null], /expected \{data, width, height\}/],
      [[pair(RGBA), { channels: 2 }], /channels must be 1, 3 or 4/],
    ]) {
      assert.throws(() => fromPixels(...args), { code: "InvalidArgument", message });
    }
  });
});

it("fromPixels says how many bytes it got", () =>
  assert.throws(() => fromPixels(pair([1, 2, 3, 4])), /2 by 1 pixels .* got 4 bytes/));

describe("toPixels", () => {
  it("undoes fromPixels", () =>
    assert.deepEqual(toPixels(fromPixels(pair(RGBA), { channels: 4 })), pair(RGBA)));

  it("scales floats, and clamps", () => {
    assert.deepEqual(bytesOf([[[0.2, 1.5, -0.5]]]), [51, 255, 0, 255]);
    assert.deepEqual(bytesOf(df.variable([[Number.NaN]])), [0, 0, 0, 255]);
    assert.deepEqual(bytesOf([[true]]), [255, 255, 255, 255]);
    for (const dtype of ["int32", "int64"]) {
      assert.deepEqual(bytesOf(df.tensor([[[1, 300, -5, 9]]], { dtype })), [1, 255, 0, 9]);
    }
  });

  it("refuses floats of another range, and says how to scale them", () => {
    const resized = df.resize(fromPixels(pair(RGBA)), [1, 2]);
    for (const x of [resized, [[0, -1]], [[0, 1.6]], [[Infinity]]]) {
      assert.throws(() => toPixels(x), /from 0 to 1, got .*div\(255\).*clip\(0, 1\)/);
    }
    assert.deepEqual(bytesOf(resized.div(255)), bytesOf(fromPixels(pair(RGBA))));
    assert.deepEqual(bytesOf(df.tensor([[7, -1]]).clip(0, 1)), [255, 255, 255, 255, 0, 0, 0, 255]);
  });

  it("refuses other shapes, and a tensor that has no value", () => {
    for (const x of [
      df.zeros([4]),
      df.zeros([1, 2, 2, 3]),
      df.zeros([2, 2, 2]),
      df.zeros([0, 2]),
      [["a"]],
    ]) {
      assert.throws(() => toPixels(x), /expected \[height,width\]/);
    }
    assert.throws(() => df.fn(toPixels)(df.zeros([1, 1])), /toPixels needs a value/);
  });
});

describe("in a browser", needsBrowser, () => {
  let browser;
  let page;
  before(async () => {
    const stdin = {
      contents: 'import { image } from "defun"; globalThis.image = image;',
      resolveDir: ROOT,
    };
    const { outputFiles } = await esbuild.build({ stdin, bundle: true, write: false });
    browser = await launchChromium();
    page = await browser.newPage();
    await page.evaluate(outputFiles[0].text);
  });
  after(() => browser?.close());

  it("every kind of picture is read at its own size", async () => {
    const read = await page.evaluate(async () => {
      const canvas = document.createElement("canvas");
      const rows = Array.from({ length: 16 }, () =>
        Array.from({ length: 32 }, (_, x) => (x < 16 ? [1, 0, 0] : [0, 0, 1])),
      );
      const data = image.toPixels(rows, { canvas });
      const offscreen = new OffscreenCanvas(1, 1);
      image.toPixels(rows, { canvas: offscreen });
      const img = Object.assign(new Image(5, 5), { src: canvas.toDataURL() });
      const video = Object.assign(document.createElement("video"), {
        muted: true,
        width: 5,
        srcObject: canvas.captureStream(),
      });
      const repaint = setInterval(() => canvas.getContext("2d").putImageData(data, 0, 0), 20);
      await Promise.all([img.decode(), video.play()]);
      clearInterval(repaint);
      const frame = new VideoFrame(canvas, { timestamp: 0 });
      return [data, canvas, offscreen, img, await createImageBitmap(canvas), video, frame].map(
        (source) => {
          const x = image.fromPixels(source);
          const [row] = x.cast("float32").div(255).round().toArray();
          return `${source.constructor.name} ${x.shape} ${row[0]} ${row[31]}`;
        },
      );
    });
    const kinds =
      "ImageData HTMLCanvasElement OffscreenCanvas HTMLImageElement ImageBitmap HTMLVideoElement VideoFrame";
    assert.deepEqual(
      read,
      kinds.split(" ").map((kind) => `${kind} 16,32,3 1,0,0 0,0,1`),
    );
  });

  it("a picture that has not loaded, or is closed, is refused", async () => {
    const codes = await page.evaluate(async () => {
      const closed = await createImageBitmap(new ImageData(1, 1));
      closed.close();
      return [
        new Image(5, 5),
        document.createElement("video"),
        closed,
        { width: 1, height: 1 },
      ].map((source) => {
        try {
          return image.fromPixels(source).dtype;
        } catch (error) {
          return error.code;
        }
      });
    });
    assert.deepEqual(codes, [...Array(3).fill("FailedPrecondition"), "InvalidArgument"]);
  });
});
