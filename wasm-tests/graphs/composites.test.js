// Users' own classes, and sparse tensors, as arguments, results and state.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import * as df from "defun";
import { assertRefused } from "../support/assertions.js";
import { int, MODES, plain, warnings } from "../support/tensors.js";

class Molecule {
  constructor(edges, features, info = { kind: "ring" }) {
    Object.assign(this, { edges, features, info });
  }

  /** Sums the features of the neighbours of each node. */
  spread() {
    const [from, to] = this.edges.unstack(1);
    const { h } = this.features;
    return new Molecule(this.edges, { h: h.gather(from).segmentSum(to, h.dim(0)) }, this.info);
  }
}
df.registerComposite(Molecule, {
  flatten: ({ edges, features, info }) => ({ children: { edges, features }, meta: info }),
  unflatten: ({ edges, features }, info) => new Molecule(edges, features, info),
});

const ring = (n, info) =>
  new Molecule(
    int(Array.from({ length: n }, (_, i) => [i, (i + 1) % n])),
    { h: df.range(n).cast("float32") },
    info,
  );

describe("a registered class", () => {
  for (const [how, wrap] of MODES) {
    it(`goes through functions, branches and loops, ${how}`, () => {
      const step = (i, m) => [
        i.add(1),
        df.cond(
          i.equal(1),
          () => m,
          () => m.spread(),
        ),
      ];
      const result = wrap((m) => df.whileLoop((i) => i.less(3), step, [0, m])[1])(ring(4));
      assert.ok(result instanceof Molecule);
      assert.deepEqual(
        [result.features.h.toArray(), result.info],
        [[2, 3, 0, 1], { kind: "ring" }],
      );
    });
  }

  it("takes at most 3 traces for 200 sizes with reduceRetracing", () => {
    const total = df.fn((m) => m.spread().features.h.sum(), { reduceRetracing: true });
    for (let n = 1; n <= 200; n++) assert.equal(total(ring(n)).item(), (n * (n - 1)) / 2);
    assert.ok(total.traceCount <= 3);
  });

  it("is keyed by a copy of its meta", (t) => {
    warnings(t);
    const f = df.fn((m) => m);
    const info = { tags: ["a"] };
    f(ring(2, info)).info.tags.push("changed by the caller");
    assert.deepEqual([f(ring(2, { tags: ["a"] })).info, f.traceCount], [{ tags: ["a"] }, 1]);
    info.tags[0] = "b";
    f(ring(2, info));
    assert.equal(f.traces[1].reason, 'm.meta.tags[0]: "a" -> "b"');
  });

  it("is rebuilt for the callback, which may write to it", () => {
    const given = ring(2);
    df.fn((m) => void (m.features.h = m.features.h.neg()))(given);
    assert.deepEqual(given.features.h.toArray(), [0, 1]);
  });

  it("can be described by specs", () => {
    const inputSignature = [new Molecule(df.spec([null, 2], "int32"), { h: df.spec([null]) })];
    const f = df.fn((m) => m.features.h.sum(), { inputSignature });
    assert.deepEqual([f(ring(2)).item(), f(ring(3)).item(), f.traceCount], [1, 3, 1]);
    assertRefused(() => f(ring(2, { kind: "chain" })), /m\.meta\.kind must be "ring", got "chain"/);
    assertRefused(() => f({}), /m must be Molecule/);
  });

  it("may not have a number as a child or a tensor in its meta, and covers no subclass", () => {
    const f = df.fn((m) => m);
    assertRefused(() => f(new Molecule(3, {})), /m\.edges is 3, and a child must be a tensor/);
    assertRefused(() => f(ring(1, { x: df.tensor(1) })), /in its meta/);
    assertRefused(() => f(new (class Protein extends Molecule {})()), /instance of Protein/);
  });
});

describe("a sparse tensor", () => {
  const a = df.sparse.tensor({
    indices: [
      [1, 2],
      [0, 0],
    ],
    values: [5, 1],
    shape: [2, 3],
  });
  const b = df.sparse.fromDense([
    [0, 2, 0],
    [3, 0, 4],
  ]);

  for (const [how, wrap] of MODES) {
    it(`adds and multiplies as its dense form does, ${how}`, () => {
      const { add, matmul, toDense } = df.sparse;
      const w = df.tensor([
        [1, 2],
        [3, 4],
        [5, 6],
      ]);
      const [sum, ...rest] = wrap((x, y) => [
        add(x, y),
        add(df.ones([2, 3]), x),
        matmul(x, w),
        matmul(x, w, { transposeA: true, transposeB: true }),
        toDense(x, { defaultValue: -1 }),
      ])(a, b);
      assert.deepEqual(
        [sum.shape, toDense(sum).toArray()],
        [
          [2, 3],
          [
            [1, 2, 0],
            [3, 0, 9],
          ],
        ],
      );
      assert.deepEqual(plain(rest), [
        [
          [2, 1, 1],
          [1, 1, 6],
        ],
        [
          [1, 2],
          [25, 30],
        ],
        [
          [1, 3, 5],
          [0, 0, 0],
          [10, 20, 30],
        ],
        [
          [1, -1, -1],
          [-1, -1, 5],
        ],
      ]);
    });
  }

  it("shares a trace with one of another count of entries", () => {
    const f = df.fn((x) => x.values.sum());
    const none = df.sparse.tensor({ indices: [], values: [], shape: [2, 3] });
    assert.deepEqual([plain([a, b, none].map((x) => f(x))), f.traceCount], [[6, 9, 0], 1]);
  });

  it("has the static shape of its spec, which is checked", () => {
    const f = df.fn((x) => df.sparse.toDense(x), { inputSignature: [df.sparse.spec([null, 3])] });
    assert.deepEqual(f(a).toArray(), [
      [1, 0, 0],
      [0, 0, 5],
    ]);
    assert.equal(String(f.concrete().outputs), "float32[null,3]");
    assertRefused(
      () => f(df.sparse.fromDense([[1, 2]])),
      /x must be sparse float32\[null,3\], got sparse float32\[1,2\]/,
    );
  });

  it("is refused if its parts disagree or an index is out of range", () => {
    assertRefused(
      () => df.sparse.tensor({ indices: [[0]], values: [1, 2], shape: [3] }),
      /expected indices/,
    );
    assertRefused(
      () => df.sparse.toDense(df.sparse.tensor({ indices: [[3]], values: [1], shape: [3] })),
      /3/,
    );
    assertRefused(() => df.sparse.add(a, df.sparse.fromDense([[1]])), /sparse\.add: .*shape/);
    assertRefused(
      () => df.sparse.matmul(df.zeros([2, 2]), df.zeros([2, 2])),
      /expected a sparse tensor/,
    );
  });
});
