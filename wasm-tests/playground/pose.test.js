import assert from "node:assert/strict";
import path from "node:path";
import { describe, test } from "node:test";
import { decode, encode } from "../../web/node_modules/jpeg-js/index.js";
import { sampleJpeg } from "../../web/examples/lib/human.js";
import { needsBrowser } from "../support/browser.js";
import { scratch } from "../support/scratch.js";
import { plainServer, useSite } from "./site.js";

/** The sample's figure at half its size, in the right half of a picture twice as wide as it is high. */
async function wideJpeg() {
  const { data, width: side } = decode(await sampleJpeg());
  const wide = Buffer.alloc(2 * side * side, data[0]);
  for (let y = 0; y < side / 2; y++) {
    for (let x = 0; x < side / 2; x++) {
      const from = 8 * (y * side + x);
      data.copy(wide, 4 * (y * side + side / 2 + x), from, from + 4);
    }
  }
  return encode({ data: wide, width: side, height: side / 2 }, 90).data;
}

/** Runs in the page. The canvas's size, and the bounds of its green dots as shares of that. */
function dotsIn(canvas) {
  const { width, height } = canvas;
  const { data } = canvas.getContext("2d").getImageData(0, 0, width, height);
  const dots = Array.from({ length: width * height }, (_, i) => i).filter(
    (i) => data[4 * i] < 40 && data[4 * i + 1] > 200 && data[4 * i + 2] < 120,
  );
  const xs = dots.map((i) => (i % width) / width);
  const ys = dots.map((i) => i / width / height);
  return { width, height, bounds: [xs, ys].flatMap((all) => [Math.min(...all), Math.max(...all)]) };
}

describe("the example of a pretrained model", needsBrowser, () => {
  const open = useSite(plainServer, { blank: true });

  test("draws the joints of the sample, and of a picture that is chosen or dropped", async (t) => {
    const visit = await open(t);
    const { page } = visit;
    const canvas = page.getByRole("img", { name: "Pose" });
    async function assertDots(size, expected) {
      await page
        .locator(`canvas[aria-label=Pose][width="${size[0]}"][height="${size[1]}"]`)
        .waitFor();
      const { bounds } = await canvas.evaluate(dotsIn);
      assert.ok(
        bounds.every((x, i) => Math.abs(x - expected[i]) < 0.05),
        String(bounds),
      );
    }
    const folder = scratch({
      "wide.jpg": await wideJpeg(),
      "sample.jpg": await sampleJpeg(),
      "broken.png": "no",
    });

    await visit.drop(path.join(folder, "wide.jpg"));
    await visit.sees(page.getByRole("status"), "takes no picture");

    // In the sample the wrists are at 0.24 and 0.75 of the width, the eyes at 0.07 of the height and
    // the ankles at 0.91.
    assert.match(await visit.choose("pose"), /17 of 17 joints.*Google \(Apache 2\.0\)/s);
    await assertDots([480, 480], [0.24, 0.75, 0.07, 0.91]);
    const [chooser] = await Promise.all([
      page.waitForEvent("filechooser"),
      visit.button("Choose a picture").click(),
    ]);
    await chooser.setFiles(path.join(folder, "wide.jpg"));
    await assertDots([480, 240], [0.62, 0.87, 0.07, 0.91]);

    await visit.drop(path.join(folder, "broken.png"));
    await visit.sees(page.getByRole("alert"), "broken.png is no picture");
    await visit.drop(path.join(folder, "sample.jpg"));
    await assertDots([480, 480], [0.24, 0.75, 0.07, 0.91]);
    assert.equal(await page.getByRole("alert").count(), 0);

    const licence = await page.evaluate(async () => (await fetch("human/LICENSE.txt")).text());
    assert.match(licence, /Apache License.*MIT License/s);
  });
});
