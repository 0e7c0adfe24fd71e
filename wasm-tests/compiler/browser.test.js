// Emitted code in an engine that has relaxed SIMD, which Node 20 lacks.
import assert from "node:assert/strict";
import { it } from "node:test";
import { fileURLToPath } from "node:url";
import { launchChromium, needsBrowser } from "../support/browser.js";

/** Runs in the page. Gives how many modules were made, and the products that were wrong. */
async function multiplyInPage() {
  let modules = 0;
  WebAssembly.Module = new Proxy(WebAssembly.Module, {
    construct: (Module, args) => ++modules && new Module(...args),
  });
  const df = await import("/index.js");
  df.configure({ compile: "always" });
  const atStart = modules;
  const f = df.fn((a, b, transposeA) => a.matmul(b, { transposeA }).sub(1).relu());
  const matrix = (rows, columns, seed) =>
    Array.from({ length: rows }, (_, i) =>
      Array.from({ length: columns }, (_, j) => ((i * 31 + j * 17 + seed) % 9) - 3),
    );
  const wrong = [];
  for (const m of [2, 3, 4, 5, 130]) {
    const [a, b] = [matrix(m, 530, 0), matrix(530, 67, 1)];
    const dot = (row, j) => row.reduce((sum, x, p) => sum + x * b[p][j], 0);
    const expected = a.map((row) => b[0].map((_, j) => Math.max(0, dot(row, j) - 1)));
    for (const transposed of [false, true]) {
      const actual = f(transposed ? df.transpose(a) : df.tensor(a), df.tensor(b), transposed);
      if (String(actual.toArray()) !== String(expected)) wrong.push([m, transposed]);
    }
  }
  for (const width of [7, 333]) {
    const rows = matrix(5, width, 2);
    const shares = df.softmax(rows).toArray();
    for (const [i, row] of rows.entries()) {
      const total = row.reduce((sum, x) => sum + Math.exp(x), 0);
      const isRight = (x, j) => Math.abs((shares[i][j] * total) / Math.exp(x) - 1) < 1e-6;
      if (!row.every(isRight)) wrong.push(["softmax", width]);
    }
  }
  return { atStart, compiled: modules - atStart, wrong };
}

/** Runs in the page. Gives the pairs of ways to convolve whose results differ in any bit. */
async function convolveInPage() {
  const df = await import("/index.js");
  df.configure({ compile: "always" });
  const noise = (shape, seed) => df.random.normal(shape, { seed });
  const pairs = {};
  for (const channels of [1, 3, 12]) {
    const [x, filter] = [noise([1, 9, 21, channels], 1), noise([3, 3, channels, 1], 2)];
    const edges = [0, 1, 2, 0].map((size) => [size, size]);
    const padded = (x) => df.depthwiseConv2d(x.pad(edges), filter);
    pairs[`padding ${channels} channels`] = [padded(x), df.fn(padded)(x)];
  }
  // With an infinity anywhere in the filter, no zero is skipped.
  const [x, filter] = [noise([1, 9, 9, 300], 3).sub(1).relu(), noise([1, 1, 300, 40], 4)];
  const spoilt = df.concat([filter, df.fill([1, 1, 300, 1], Infinity)], 3);
  pairs.zeros = [df.conv2d(x, filter), df.conv2d(x, spoilt).slice([0, 0, 0, 0], [1, 9, 9, 40])];
  return Object.keys(pairs).filter(
    (name) => new Set(pairs[name].map((y) => `${y.view()}`)).size > 1,
  );
}

it("kernels are right with multiply-add, and functions are compiled", needsBrowser, async (t) => {
  const browser = await launchChromium();
  t.after(() => browser.close());
  const page = await browser.newPage();
  await page.route("**/*", (route) => {
    const { pathname } = new URL(route.request().url());
    if (pathname === "/") return route.fulfill({ contentType: "text/html", body: "" });
    return route.fulfill({
      path: fileURLToPath(new URL(`../../dist${pathname}`, import.meta.url)),
    });
  });
  await page.goto("http://localhost/");
  // At the start there are the unpacker, the core and the microkernels.
  assert.deepEqual(await page.evaluate(multiplyInPage), { atStart: 3, compiled: 10, wrong: [] });
  assert.deepEqual(await page.evaluate(convolveInPage), []);
});
