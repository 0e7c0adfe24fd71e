// The decoder in onnxruntime-web, with its fused ops for attention, normalization and gelu.
import * as ort from "onnxruntime-web";
import { start } from "../engines/ort.js";
import { Builder, CONTRIBUTED } from "../onnx.js";
import { EPSILON, weightsOf } from "./model.js";

/** Matrices of as many rows, side by side. */
function joined(parts) {
  const columns = parts[0].shape.at(-1);
  const values = new Float32Array(parts.length * parts[0].values.length);
  for (const [i, part] of parts.entries()) {
    for (let at = 0; at < part.values.length; at += columns) {
      values.set(part.values.subarray(at, at + columns), parts.length * at + i * columns);
    }
  }
  return { shape: parts[0].shape.with(-1, parts.length * columns), values };
}

/** A matrix, or its transpose, as uint8 around 128, with a scale for each column. */
function quantized({ shape, values }, transposed) {
  const [rows, columns] = transposed ? shape.toReversed() : shape;
  const [down, across] = transposed ? [1, rows] : [columns, 1];
  const [codes, scales] = [new Uint8Array(values.length), new Float32Array(columns)];
  for (let j = 0; j < columns; j++) {
    let most = 0;
    for (let i = 0; i < rows; i++) most = Math.max(most, Math.abs(values[i * down + j * across]));
    scales[j] = most / 127;
    for (let i = 0; i < rows; i++) {
      codes[i * columns + j] = 128.5 + values[i * down + j * across] / scales[j];
    }
  }
  return [
    { shape: [rows, columns], values: codes },
    { shape: [columns], values: scales },
    { shape: [columns], values: new Uint8Array(columns).fill(128) },
  ];
}

function build(shape, dtype) {
  const builder = new Builder();
  const { op } = builder;
  const externalData = [];
  const held = (weight) => builder.external(weight, externalData);
  const product = (x, kernel, transposed) => {
    if (dtype === "int8") {
      return op(
        "DynamicQuantizeMatMul",
        [x, ...quantized(kernel, transposed).map(held)],
        {},
        CONTRIBUTED,
      );
    }
    return op("MatMul", [x, transposed ? op("Transpose", [held(kernel)]) : held(kernel)]);
  };
  const dense = (x, { kernel, bias }) => op("Add", [product(x, kernel()), held(bias())]);
  const norm = (x, { gamma, beta }) =>
    op("LayerNormalization", [x, held(gamma()), held(beta())], { epsilon: EPSILON });

  const weights = weightsOf(shape);
  const words = weights.words();
  const embed = (table, ids) => op("Gather", [held(table), ids]);
  let x = op("Add", [embed(words, "ids"), embed(weights.positions(), "places")]);
  const presents = [];
  for (const [i, block] of weights.blocks.entries()) {
    const together = (name) => () =>
      joined([block.query, block.key, block.value].map((layer) => layer[name]()));
    const packed = dense(norm(x, block.first), {
      kernel: together("kernel"),
      bias: together("bias"),
    });
    const outputs = [`presentKeys${i}`, `presentValues${i}`];
    const mixed = op(
      "GroupQueryAttention",
      [packed, "", "", `past${2 * i}`, `past${2 * i + 1}`, "lastPlace", "length"],
      { num_heads: shape.heads, kv_num_heads: shape.heads },
      { ...CONTRIBUTED, outputs },
    );
    presents.push(...outputs);
    x = op("Add", [x, dense(mixed, block.output)]);
    const wide = product(norm(x, block.second), block.expand.kernel());
    const active = op("FastGelu", [wide, held(block.expand.bias())], {}, CONTRIBUTED);
    x = op("Add", [x, dense(active, block.contract)]);
  }
  const final = norm(op("Gather", [x, [-1]], { axis: 1 }), weights.last);
  const logits = product(final, words, true);
  const integers = ["ids", "places", "lastPlace", "length"].map((name) => [name, "int32"]);
  const pasts = presents.map((_, i) => [`past${i}`, "float32"]);
  const model = builder.model([...integers, ...pasts], [logits, ...presents]);
  return { model, externalData, logits, presents };
}

export async function load(shape, dtype) {
  await start();
  const { model, externalData, logits, presents } = build(shape, dtype);
  const session = await ort.InferenceSession.create(model, {
    executionProviders: ["wasm"],
    graphOptimizationLevel: "all",
    externalData,
    // Its float32 product of one row is faster on weights that are not packed.
    extra: { session: { disable_prepacking: dtype === "float32" ? "1" : "0" } },
  });
  const empty = new ort.Tensor("float32", [], [1, shape.heads, 0, shape.width / shape.heads]);
  let [position, results] = [0, {}];
  return {
    async next(ids) {
      const integers = (values, dims) => new ort.Tensor("int32", values, dims);
      const feeds = {
        ids: integers(ids, [1, ids.length]),
        places: integers(
          ids.map((_, i) => position + i),
          [1, ids.length],
        ),
        lastPlace: integers([position + ids.length - 1], [1]),
        length: integers([position + ids.length], []),
      };
      for (const [i, name] of presents.entries()) feeds[`past${i}`] = results[name] ?? empty;
      results = await session.run(feeds);
      position += ids.length;
      return results[logits].data;
    },
    reset() {
      [position, results] = [0, {}];
    },
  };
}
