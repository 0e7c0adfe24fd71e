// The cases of the sweep, by family. A case is `{label, inputs, defun, tfjs}`: each input is
// `{shape, dtype, range}`, and each program takes its library and then a tensor for each input.
// A case with no `tfjs` is measured only against a copy.

/** Each has about a quarter of a million elements. */
const SHAPES = {
  square: [512, 512],
  odd: [501, 523],
  tall: [16384, 16],
  wide: [16, 16384],
  pairs: [131072, 2],
  triples: [87381, 3],
  sevens: [37449, 7],
};
const { square, odd, tall, triples } = SHAPES;
const MATRICES = Object.values(SHAPES);
const FEW = [odd, tall, triples];
const IMAGES = [
  [1, 296, 296, 3],
  [4, 45, 45, 32],
];
const FLOATS = ["float32", "float64"];
const NUMBERS = [...FLOATS, "int32", "uint8"];
const SIGNED = [...FLOATS, "int32"];
const WIDTHS = [...FLOATS, "uint8"];

const input = (shape, dtype, range) => ({ shape, dtype, range });
const indices = (shape, count) => input(shape, "int32", [0, count]);

/**
 * The cases of one op, for each shape and dtype. `more(shape, dtype)` gives any further inputs, and
 * `tfjs` is null if that library lacks the op.
 */
function over(name, shapes, dtypes, defun, { tfjs = defun, more = () => [] } = {}) {
  return shapes.flatMap((shape) =>
    dtypes.map((dtype) => ({
      label: `${name}, ${dtype} ${shape.join("x")}`,
      inputs: [input(shape, dtype), ...more(shape, dtype)],
      defun,
      // TensorFlow.js has no other dtypes.
      tfjs: ["float32", "int32", "bool"].includes(dtype) ? tfjs : null,
    })),
  );
}

/** An op that both libraries call by one name. */
const named =
  (name, ...rest) =>
  (library, ...xs) =>
    library[name](...xs, ...rest);
const alike = (shape, dtype) => [input(shape, dtype)];
const row = ([, columns], dtype) => [input([columns], dtype)];
const column = ([rows], dtype) => [input([rows, 1], dtype)];
const eachAxis = (cases) => [0, 1].flatMap(cases);

const UNARY = "abs sqrt exp log log1p sin tanh sigmoid erf atan softplus round".split(" ");
const BINARY = "add mul maximum floorDiv mod".split(" ");

export const families = {
  functions: [
    ...UNARY.flatMap((name) => over(name, [odd], FLOATS, named(name))),
    ...[2, -1.5, 2.2].flatMap((y) => over(`pow ${y}`, [odd], FLOATS, named("pow", y))),
  ],

  arithmetic: [
    ...BINARY.flatMap((name) => over(name, [odd], SIGNED, named(name), { more: alike })),
    ...over("add a row", MATRICES, FLOATS, named("add"), { more: row }),
    ...over("add a column", MATRICES, FLOATS, named("add"), { more: column }),
  ],

  casts: [...NUMBERS, "bool"].flatMap((from) =>
    ["float32", "float64", "int32", "uint8"]
      .filter((to) => to !== from)
      .flatMap((to) => over(`cast to ${to}`, [odd], [from], named("cast", to), { tfjs: null })),
  ),

  "comparisons and select": [
    ...over("less", [odd], NUMBERS, named("less"), { more: alike }),
    ...over("logicalAnd", [odd], ["bool"], named("logicalAnd"), { more: alike }),
    ...over("where", [odd], NUMBERS, (library, x, y, mask) => library.where(mask, x, y), {
      more: (shape, dtype) => [input(shape, dtype), input(shape, "bool")],
    }),
  ],

  reductions: eachAxis((axis) => [
    ...over(`sum along ${axis}`, MATRICES, SIGNED, named("sum", axis)),
    ...over(`max along ${axis}`, FEW, NUMBERS, named("max", axis)),
    ...over(`mean along ${axis}`, FEW, FLOATS, named("mean", axis)),
    ...over(`any along ${axis}`, FEW, ["bool"], named("any", axis)),
  ]),

  argMax: eachAxis((axis) => over(`argMax along ${axis}`, FEW, NUMBERS, named("argMax", axis))),

  cumsum: eachAxis((axis) => over(`cumsum along ${axis}`, FEW, SIGNED, named("cumsum", axis))),

  transposes: [
    ...over("transpose", [...MATRICES, [3, 87381]], WIDTHS, named("transpose")),
    ...over("channels first", IMAGES, WIDTHS, named("transpose", [0, 3, 1, 2])),
    ...over("swap rows and columns", IMAGES, WIDTHS, named("transpose", [0, 2, 1, 3])),
  ],

  "joins and slices": [
    ...over("concat", FEW, WIDTHS, (library, x, y) => library.concat([x, y], 1), { more: alike }),
    ...over("stack", [odd], WIDTHS, (library, x) => library.stack([x, x, x], 2)),
    ...over("unstack", [triples], WIDTHS, named("unstack", 1)),
    ...over("split", [square, tall], WIDTHS, named("split", 4, 1)),
    ...over(
      "pad",
      IMAGES,
      WIDTHS,
      named(
        "pad",
        [0, 1, 1, 0].map((n) => [n, n]),
      ),
    ),
    ...over(
      "pad channels",
      IMAGES,
      WIDTHS,
      named(
        "pad",
        [0, 0, 0, 1].map((n) => [0, n]),
      ),
    ),
    ...over("tile", FEW, WIDTHS, named("tile", [1, 2])),
    ...eachAxis((axis) => over(`reverse ${axis}`, FEW, WIDTHS, named("reverse", axis))),
    ...over("every second column", [odd, tall], WIDTHS, (library, x) =>
      library.stridedSlice(x, [0, 0], x.shape, [1, 2]),
    ),
  ],

  "gather and scatter": [
    ...eachAxis((axis) =>
      over(`gather along ${axis}`, FEW, WIDTHS, named("gather", axis), {
        more: (shape) => [indices([shape[axis]], shape[axis])],
      }),
    ),
    ...over("gatherNd", [odd], WIDTHS, named("gatherNd"), {
      tfjs: named("gatherND"),
      more: () => [indices([65536, 2], 501)],
    }),
    ...over("segmentSum", [...FEW, [262144]], SIGNED, named("segmentSum", 100), {
      tfjs: (tf, x, ids) => tf.scatterND(ids.expandDims(1), x, [100, ...x.shape.slice(1)]),
      more: ([rows]) => [indices([rows], 100)],
    }),
    ...over("segmentMax", FEW, ["float32"], named("segmentMax", 100), {
      tfjs: null,
      more: ([rows]) => [indices([rows], 100)],
    }),
    ...[3, 10, 1000].map((depth) => ({
      label: `oneHot of ${depth}`,
      inputs: [indices([Math.round(262144 / depth)], depth)],
      defun: named("oneHot", depth),
      tfjs: named("oneHot", depth),
    })),
  ],

  sorting: [
    ...over("sort", [...FEW, [262144]], SIGNED, named("sort"), { tfjs: null }),
    ...over("topK of 2", FEW, ["float32"], (df, x) => df.topK(x, 2).values, {
      tfjs: (tf, x) => tf.topk(x, 2).values,
    }),
    ...over("topK of 50", [SHAPES.wide], ["float32"], (df, x) => df.topK(x, 50).values, {
      tfjs: (tf, x) => tf.topk(x, 50).values,
    }),
  ],

  random: ["uniform", "normal", "truncatedNormal"].flatMap((name) =>
    over(name, [odd], FLOATS, (df, { shape, dtype }) => df.random[name](shape, { dtype }), {
      tfjs: null,
    }),
  ),

  "resize and pooling": [
    ...over("resize", IMAGES, ["float32", "uint8"], named("resize", [224, 224]), {
      tfjs: (tf, x) => tf.image.resizeBilinear(x, [224, 224], false, true),
    }),
    ...["maxPool", "avgPool"].flatMap((name) =>
      over(name, IMAGES, ["float32"], named(name, 3, 2, "valid")),
    ),
  ],

  einsum: [
    ["ij,ij->i", alike],
    ["ij,j->i", row],
    ["ij,ik->jk", alike],
  ].flatMap(([equation, more]) =>
    over(equation, [tall, triples], FLOATS, (library, x, y) => library.einsum(equation, x, y), {
      more,
    }),
  ),
};
