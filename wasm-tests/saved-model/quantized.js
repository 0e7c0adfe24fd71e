// A model of quantised weights in each format, which are saved as ops that decode them.
import * as df from "defun";

const noise = (seed, ...shape) => df.random.normal(shape, { seed });

export function quantizedWeights() {
  const root = {};
  const calls = [];
  for (const dtype of ["float16", "int8", "int4"]) {
    const table = df.quantize(noise(1, 21, 70), { dtype });
    const score = (x) => x.matmul(table, { transposeB: true });
    const taking = (callback, spec) => df.fn(callback, { inputSignature: [spec] });
    root[dtype] = {
      table,
      rows: taking((ids) => df.gather(table, ids), df.spec(null, "int32")),
      plain: taking((x) => x.matmul(table), df.spec(null)),
      transposed: taking(score, df.spec([null, null, 70])),
      gradient: taking(
        df.grad((x) => score(x).square().mean()),
        df.spec([null, 70]),
      ),
    };
    const add = (name, x) => calls.push({ path: `${dtype}.${name}`, args: [x] });
    for (const ids of [20, [[0, 3, 3]], []]) add("rows", df.tensor(ids, { dtype: "int32" }));
    for (const shape of [[21], [0, 21], [2, 19, 21]]) add("plain", noise(2, ...shape));
    add("transposed", noise(3, 2, 1, 70));
    add("gradient", noise(4, 12, 70));
  }
  calls.push({ path: "signatures.serving_default", args: [{ x: noise(5, 1, 2, 70) }] });
  return { root, signatures: { serving_default: root.int4.transposed }, calls };
}
