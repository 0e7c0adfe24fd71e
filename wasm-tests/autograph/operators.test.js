// Operators and Math on tensors, against JavaScript's own on the same numbers.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import * as df from "defun";
import * as nn from "defun/nn";
import { inTier } from "../support/tiers.js";
import { assertLaw, convert, plainOf, unconverted } from "./support.js";

const FLOATS = [
  0,
  -0,
  0.5,
  -0.5,
  1,
  -1,
  2.5,
  -2.5,
  0.49999999999999994,
  3,
  -7,
  8,
  27,
  33,
  1000,
  2 ** 31,
  2 ** 32 + 5,
  -1e15,
  1e200,
  Infinity,
  -Infinity,
  Number.NaN,
];
const INTEGERS = [0, 1, -1, 2, 3, -7, 12, 31, 33, -100];
const WIDE_INTEGERS = [...INTEGERS, 2 ** 31 - 1, -(2 ** 31)];

const isClose = (a, b) => Object.is(a, b) || Math.abs(a - b) <= 1e-14 * Math.abs(b);

/** `expression` on each pair, with both as tensors, and with either left plain. */
function check(expression, values, dtype, { exact = true, seconds = values } = {}) {
  const source = `(a, b) => { "use autograph"; return ${expression}; }`;
  const [plain, f] = [unconverted(source), convert(source)];
  const compare = (actual, pairs) => {
    const results = [actual].flat();
    pairs.forEach(([a, b], i) => {
      const [got, wanted] = [plainOf(results[results.length > 1 ? i : 0]), plainOf(plain(a, b))];
      assert.ok(
        exact ? Object.is(got, wanted) : isClose(got, wanted),
        `${expression} on ${a} and ${b} is ${wanted}, got ${got}`,
      );
    });
  };
  const pairs = values.flatMap((a) => seconds.map((b) => [a, b]));
  const column = (items) => df.tensor(items, { dtype });
  const args = [0, 1].map((i) => column(pairs.map((pair) => pair[i])));
  compare(plainOf(f(...args)), pairs);
  compare(plainOf(inTier("always", () => df.fn(f)(...args)).result), pairs);
  if (!/\bb\b/.test(expression)) return;
  for (const b of seconds)
    compare(
      plainOf(f(column(values), b)),
      values.map((a) => [a, b]),
    );
  for (const a of values)
    compare(
      plainOf(f(a, column(seconds))),
      seconds.map((b) => [a, b]),
    );
}

const BITWISE = [
  "a & b",
  "a | b",
  "a ^ b",
  "a << b",
  "a >> b",
  "a >>> b",
  "~a",
  "Math.imul(a, b)",
  "Math.clz32(a)",
];
const RELATIONS = ["<", "<=", ">", ">=", "===", "!==", "==", "!="].map(
  (operator) => `a ${operator} b`,
);
const EXACT = [
  ..."a + b; a - b; a * b; a / b; -a; +a; (a > 0) + (b > 0); a > b ? a : b; a > 0 && b > 0; a > 0 || !(b > 0)".split(
    "; ",
  ),
  ..."abs sign floor ceil round trunc fround sqrt".split(" ").map((name) => `Math.${name}(a)`),
  ..."Math.min(a, b, 3); Math.max(a, b); Number.isInteger(a); isNaN(a); Number.isFinite(a); Boolean(a)".split(
    "; ",
  ),
];
const ROUNDED = [
  ..."acos acosh asin asinh atan atanh cbrt cos cosh exp expm1 log log1p log2 log10 sin sinh tan tanh"
    .split(" ")
    .map((name) => `Math.${name}(a)`),
  "Math.atan2(a, b)",
  "Math.hypot(a, b)",
];

describe("on float64", () => {
  it("gives JavaScript's own results", () => {
    for (const e of [...EXACT, ...RELATIONS, ...BITWISE, "a % b", "Object.is(a, b)"])
      check(e, FLOATS, "float64");
  });

  it("has every function of Math, to its precision", () => {
    for (const e of [...ROUNDED, "a ** b", "Math.pow(a, b)"])
      check(e, FLOATS, "float64", { exact: false });
  });

  it("counts digits and finds cubes exactly", () => {
    check("Math.floor(Math.log10(a))", [1, 10, 999, 1000, 1e15], "float64");
    check("Math.log2(a) + Math.cbrt(a)", [8, 64, 512, 2 ** 30], "float64");
  });
});

describe("on int32", () => {
  it("divides truly, and keeps the dividend's sign in a remainder", () => {
    for (const e of [...EXACT, ...RELATIONS, "a * 0.5 + b", "a < 2.5", "a + 2 ** 40"])
      check(e, INTEGERS, "int32");
    check("a % b", WIDE_INTEGERS, "int32", { seconds: WIDE_INTEGERS.slice(1) });
    check("a ** b", INTEGERS.slice(0, 7), "int32", { exact: false, seconds: [-1, 0, 2, 3] });
    for (const e of ROUNDED) check(e, INTEGERS, "int32", { exact: false });
  });

  it("has JavaScript's bits", () => {
    for (const e of BITWISE) check(e, WIDE_INTEGERS, "int32");
  });

  it("runs a generator of random numbers that relies on unsigned bits", () => {
    const xorshift = (x, n) => {
      "use autograph";
      let hash = 2166136261;
      for (let i = 0; i < n; i++) {
        x ^= x << 13;
        x ^= x >>> 17;
        x = (x ^ (x << 5)) >>> 0;
        hash = Math.imul(hash ^ (x & 255), 16777619) >>> 0;
      }
      return [x / 2 ** 32, hash];
    };
    assertLaw(
      xorshift,
      [
        [1, 0],
        [1, 9],
        [-77, 50],
      ],
      { dtype: "int32" },
    );
  });
});

it("works on int64 as on bigints", () => {
  const source = `(a) => { "use autograph"; let s = 0n; while (a !== 0n) { s = (s << 8n) ^ (a % 7n); a /= 1000n; } return s; }`;
  for (const a of [123456789012345n, -98765432n]) {
    assert.equal(df.fn(convert(source))(df.tensor(a)).item(), unconverted(source)(a));
  }
});

it("adds bytes without wrapping, and mixes dtypes in the wider", () => {
  const f = convert(`(a, b) => { "use autograph"; return a + b; }`);
  const pixels = df.tensor([51], { dtype: "uint8" });
  assert.equal(convert(`(x) => { "use autograph"; return x / 255; }`)(pixels).dtype, "float32");
  const sum = (a, b) => String(f(df.tensor(200, { dtype: a }), df.tensor(100, { dtype: b })));
  assert.deepEqual(
    [sum("uint8", "uint8"), sum("int32", "float32"), sum("float32", "float64")],
    ["int32[] 300", "float32[] 300", "float64[] 300"],
  );
});

it("takes the remainder of an int32 product before it wraps", () => {
  const f = `(a, b, m) => { "use autograph";
    let power = 1;
    for (let i = 0; i < m % 7; i++) power = power * a % m;
    return [a * b % 1000003, (a * b + a) % m, (b - a * a) % m, a ** 2 % m, (a * b + 1) % 2 ** 31, power]; }`;
  assertLaw(
    f,
    [
      [117649, 117649, 1000003],
      [-1103515245, 2147483647, 1000000007],
      [3, -4, 5],
    ],
    { dtype: "int32" },
  );
});

it("gives Math.hypot a gradient at zero", () => {
  const slope = df.grad(convert(`(x) => { "use autograph"; return Math.hypot(x, 0) ** 2; }`));
  assert.deepEqual(
    [0, 3].map((x) => slope(df.tensor(x)).item()),
    [0, 6],
  );
});

describe("a plain number in the graph", () => {
  const run = (body, ...args) => df.fn(convert(`(x, n) => { "use autograph"; ${body} }`))(...args);

  it("is exact", () => {
    const t = run(
      "let t = 0, k = 2 ** 24; for (let i = 0; i < x; i++) { t += 0.1; k++; } return [t, k];",
      df.tensor(3),
    );
    assert.deepEqual(plainOf(t), [0.1 + 0.1 + 0.1, 2 ** 24 + 3]);
  });

  it("takes the dtype and shape of what is added to it", () => {
    for (const dtype of ["float32", "float64", "int32"]) {
      const rows = df.tensor(
        [
          [1, 2],
          [3, 4],
        ],
        { dtype },
      );
      const sum = run("let sum = 0; for (const row of x) sum += row; return sum;", rows);
      assert.equal(String(sum), `${dtype}[2] [4, 6]`);
    }
  });

  it("is taken by ops as a plain number is", () => {
    const body = `let y = x; for (let i = 0; i < n; i++) y = y.mul(i + 1).add(x.gather(i)).add(df.sin(i * 0)).add(df.ones([i, 2]).sum()); return y;`;
    assert.equal(String(run(body, df.tensor([1, 2]), df.tensor(2))), "float32[2] [8, 10]");
  });

  it("is still one in a traced function that it is passed to, and as a result", () => {
    const pick = df.fn((xs, i) => xs.gather(i).mul(i));
    const sign = df.fn(convert(`(x) => { "use autograph"; return x < 0 ? -1 : 1; }`));
    const f = df.fn(
      convert(
        `(xs) => { "use autograph";
      let sum = 0; for (let i = 0; i < xs.dim(0); i++) sum += pick(xs, i).mul(sign(xs[i])); return sum; }`,
        { pick, sign },
      ),
    );
    assert.equal(String(f(df.tensor([1, -2, 3]))), "float32[] 8");
    assert.throws(
      () => pick(df.tensor([1, -2, 3]), df.tensor(0, { dtype: "float64" })),
      /must be integers/,
    );
  });

  it("is not cut down to the int32 beside it", () => {
    const start = "let s = 1; for (let i = 0; i < n; i++) s *= 2;";
    const int = (value) => df.tensor(value, { dtype: "int32" });
    assert.equal(run(`${start} return (s + x) / 2;`, int(3), int(33)).item(), (2 ** 33 + 3) / 2);
    assert.throws(() => run(`${start} return s + x;`, int([3]), int(33)), /does not fit int32/);
  });

  it("is as wide as the tensors whose comparison chose it", () => {
    const body = `let a = x > 0 && !(x > 9) ? 1 : 0, b = +(x > 0);
      for (let i = 0; i < n; i++) [a, b] = [b, a + b]; return a;`;
    const wide = run(body, df.tensor([1, -1], { dtype: "float64" }), df.tensor(40));
    assert.deepEqual(plainOf(wide), [165580141, 0]);
    assert.equal(String(run(body, df.tensor([1, -1]), df.tensor(10))), "float32[2] [89, 0]");
  });

  it("keeps its bits in state that began as a float32", () => {
    const steps = [
      "s ^= s << 13; s ^= s >>> 17; s ^= s << 5;",
      "s = (s ^ (s << 13) ^ (s << 29)) >>> 0;",
      "if (i !== n - 2) s ^= s << 19;",
      "if (i < n) s = (s ^ (s << 19)) >>> 0;",
      "s = 2 ** 24 + 1 + 2 * i;",
    ];
    for (const step of steps) {
      const f = `(s, n) => { "use autograph"; for (let i = 0; i < n; i++) { ${step} } return s >>> 0; }`;
      assertLaw(
        f,
        [
          [12345, 4],
          [7, 0],
        ],
        { dtype: "float32" },
      );
    }
  });

  it("is refused as an index where it is not whole", () => {
    assert.throws(
      () => run("return x[n / 2];", df.tensor([1, 2]), df.tensor(1)),
      /an index: a number does not fit int32/,
    );
  });
});

describe("a plain number in whileLoop and scan", () => {
  const xs = df.tensor(
    [
      [0.1, 1],
      [0.2, 2],
      [0.3, 3],
    ],
    { dtype: "float64" },
  );
  const everyWay = (f) => [
    f(),
    ...["never", "always"].map((tier) => inTier(tier, df.fn(f)).result),
  ];

  it("is given out by a step of scan, in the dtype that it comes to have", () => {
    const f = () => df.scan((sum, x) => [sum.add(x), sum], 0, xs.gather(2))[1];
    for (const result of everyWay(f)) assert.deepEqual(plainOf(result), [0, 0.3]);
  });

  it("counts, indexes and adds up float64 vectors", () => {
    const f = () =>
      df.whileLoop(
        (i) => i.less(xs.dim(0)),
        (i, sum) => [i.add(1), sum.add(xs.gather(i))],
        [0, 0.1],
      );
    for (const result of everyWay(f))
      assert.deepEqual(plainOf(result), [3, [0.1 + 0.1 + 0.2 + 0.3, 6.1]]);
    const g = () =>
      df.scan(([sum, i], x) => [[sum.add(x), i.add(1)], xs.gather(i).gather(1)], [0, 0], xs);
    for (const result of everyWay(g))
      assert.deepEqual(plainOf(result), [
        [[0.1 + 0.2 + 0.3, 6], 3],
        [1, 2, 3],
      ]);
  });

  it("takes the dtype that it meets in one branch of a cond", () => {
    const step = (sum, x) => [
      df.cond(
        x.sum().greater(2),
        () => sum.add(x.sum()),
        () => sum,
      ),
      null,
    ];
    for (const [sum] of everyWay(() => df.scan(step, 0.1, xs)))
      assert.equal(sum.item(), 0.1 + 2.2 + 3.3);
  });

  const eachWay = (f) => [f, ...["never", "always"].map((tier) => () => inTier(tier, df.fn(f)))];

  it("is an error where a float32 would stop counting, or has rounded a fraction", () => {
    const limit = df.tensor(2 ** 24 + 3, { dtype: "int32" });
    const count = () =>
      df.whileLoop(
        (i) => i.less(limit),
        (i) => [i.add(1)],
        [2 ** 24 - 2],
        { maxIterations: 9 },
      );
    const tenths = () =>
      df.whileLoop(
        (t) => t.less(1),
        (t, sum) => [t.add(0.1), sum.add(xs.mul(t))],
        [0, 0],
      );
    for (const run of [count, tenths].flatMap(eachWay))
      assert.throws(run, /below 2\^24; start it as df.tensor/);
  });

  it("keeps its dtype and its steps, whatever another number meets", () => {
    const uses = [
      (i) => df.fill([1], i, { dtype: "float64" }),
      (i) => df.range(i.div(2), { dtype: "int32" }),
      (i) => df.linspace(i.mul(0.1), 9, 3, { dtype: "float64" }),
      (i) => df.range(20).gather(i),
      () =>
        df.whileLoop(
          (j) => j.less(xs.dim(0)),
          (j) => [j.add(xs.gather(j).size / 2)],
          [0],
        ),
    ];
    let tenths = 0;
    for (let i = 0; i < 10; i++) tenths = Math.fround(tenths + Math.fround(0.1));
    for (const use of uses) {
      const step = (i, t) => {
        use(i);
        return [i.add(1), t.add(0.1)];
      };
      for (const [i, t] of everyWay(() => df.whileLoop((_, t) => t.less(1), step, [1, 0])))
        assert.deepEqual([String(i), t.dtype, t.item()], ["float32[] 11", "float32", tenths]);
    }
  });

  it("is cast by a metric and a loss as any float32 is", () => {
    const [tenth] = df.whileLoop(
      (t) => t.less(0.05),
      (t) => [t.add(0.1)],
      [0],
    );
    const mean = new nn.Mean();
    mean.update(tenth);
    assert.equal(mean.total.item(), Math.fround(0.1));
    const loss = nn.meanSquaredError([tenth], df.zeros([1], "float64"));
    assert.equal(loss.item(), Math.fround(0.1) ** 2);
  });

  it("is still a float32 where it meets nothing else", () => {
    const f = () =>
      df.whileLoop(
        (t) => t.less(1),
        (t, k) => [t.add(0.1), k.add(1)],
        [0, 0],
      );
    for (const [, k] of everyWay(f)) assert.equal(String(k), "float32[] 10");
  });
});

it("scatterAssign writes rows in place, or fills them", () => {
  const v = df.variable(df.zeros([3, 2]));
  v.scatterAssign(
    [2, 0],
    [
      [1, 2],
      [3, 4],
    ],
  );
  df.fn((i) => void v.scatterAssign(i, 9))(df.tensor(1, { dtype: "int32" }));
  assert.throws(() => v.scatterAssign(3, [0, 0]), /3/);
  assert.deepEqual(v.toArray(), [
    [3, 4],
    [9, 9],
    [1, 2],
  ]);
});
