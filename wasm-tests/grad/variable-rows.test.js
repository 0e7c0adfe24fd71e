// The ops that read and write rows of a variable, against TensorFlow.
import assert from "node:assert/strict";
import { it } from "node:test";
import * as df from "defun";
import { apply, ops } from "../../dist/core.js";
import { expected } from "../reference/families.js";
import { WAYS } from "../reference/run.js";
import { assertClose, assertRefused } from "../support/assertions.js";

for (const [how, way] of Object.entries(WAYS)) {
  it(`rows are read and written as in TensorFlow, ${how}`, () => {
    for (const record of expected("variable_rows", "access")) {
      const v = df.variable(record.initial);
      const attrs = { dtype: v.dtype, batch_dims: record.batchDims };
      const [rows] = way(
        (at) => [apply(ops.ResourceGather, [v.handle, at], attrs)],
        [record.indices],
      );
      assertClose(rows, record.rows, 0);
      for (const name of record.updates ? ["ResourceScatterAdd", "ResourceScatterUpdate"] : []) {
        const write = (...inputs) => [v.write(ops[name], inputs).read()];
        assertClose(way(write, [record.indices, record.updates])[0], record[name], 0);
      }
    }
  });
}

it("a write of rows leaves an earlier read as it was", () => {
  const v = df.variable([1, 2]);
  const f = df.fn(() => [
    v.read(),
    v.write(ops.ResourceScatterAdd, [df.tensor([1n]), df.tensor([5])]),
  ]);
  assert.deepEqual(
    f().map((x) => x.toArray()),
    [
      [1, 2],
      [1, 7],
    ],
  );
});

it("a bad write of rows changes nothing", () => {
  const v = df.variable([1, 2]);
  const write = (at, rows) => () =>
    v.write(ops.ResourceScatterUpdate, [df.tensor(at), df.tensor(rows)]);
  assertRefused(write([0n, 2n], [5, 6]), /2/);
  assertRefused(write([0n], [5, 6]), /needs rows of float32\[1\]/);
  assertRefused(() => v.gather(-1), /-1/);
  assertClose(v, [1, 2]);
});
