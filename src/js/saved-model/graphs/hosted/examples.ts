// The six ops that parse `tf.Example` and `tf.SequenceExample`. They differ in how they are told
// the keys, and in which outputs they have.
import type { DType, Spec, Tensor } from "../../../index.js";
import { type Dims, invalid } from "../../../internal.js";
import { dimsOf } from "../../format/dtypes.js";
import { Malformed } from "../../format/limits.js";
import { decode, text } from "../../format/protobuf.js";
import type { RawTensor } from "../../format/values.js";
import type { ImportedNode } from "../imported-node.js";
import { sparseSpecs, specWith, stringsOf } from "./elements.js";
import {
  type Batch,
  type Column,
  denseFeature,
  denseList,
  isFeatureDType,
  raggedFeature,
  raggedList,
  sparseFeature,
  sparseList,
} from "./features.js";
import type { HostedNode, HostedOp, HostedOps } from "./hosted-op.js";

/** Reads something from the inputs of a run. */
type Given<T> = (inputs: readonly RawTensor[]) => T;
type Keys = Given<string[]>;

const textsOf = (x: RawTensor) => stringsOf(x).map(text);

function batchOf(serialized: RawTensor): Batch {
  if (serialized.shape.length > 1)
    throw invalid(`the examples must be a scalar or a vector, got [${serialized.shape}]`);
  const examples = stringsOf(serialized).map((bytes, i) => {
    try {
      return decode("Example", bytes);
    } catch (error) {
      if (!(error instanceof Malformed)) throw error;
      throw invalid(`string ${i} is not a serialized tf.Example (${error.message})`);
    }
  });
  return { examples, shape: serialized.shape };
}

/** Builds a node: first its inputs are declared, in order, and then its outputs. */
class Parser {
  readonly #inputs: Spec[] = [specWith("string")];
  readonly #outputs: Record<string, Spec[]> = {};
  readonly #readers: ((batch: Batch, inputs: readonly RawTensor[]) => RawTensor[])[] = [];
  /** The shape of the examples, as far as it is known. */
  readonly #batch: Dims;

  constructor(
    readonly node: ImportedNode,
    serialized: Tensor,
  ) {
    this.#batch = serialized.dims;
  }

  input(dtype: DType = "string"): Given<RawTensor> {
    const index = this.#inputs.push(specWith(dtype)) - 1;
    return (inputs) => inputs[index];
  }

  /** The keys in `count` inputs, which may be scalars or a vector. */
  keyInputs(count = 1): Keys {
    const parts = Array.from({ length: count }, () => this.input());
    return (inputs) => parts.flatMap((part) => textsOf(part(inputs)));
  }

  /** An input for each feature whose dtype the attribute `types` lists. */
  keyInputsFor(types: string): Keys {
    return this.keyInputs(this.#dtypes(types).length);
  }

  keyAttr(name: string): Keys {
    const keys = this.node.attr(name).list?.s.map(text) ?? [];
    return () => keys;
  }

  defaults(types: string): Given<RawTensor>[] {
    return this.#dtypes(types).map((dtype) => this.input(dtype));
  }

  #dtypes(name: string): DType[] {
    const dtypes = this.node.dtypes(name);
    if (dtypes.every(isFeatureDType)) return dtypes;
    throw invalid(`features are string, float32 or int64, got ${dtypes}`);
  }

  /** One for each of `types`. Only a first size may be left open, and only if `mayVary`. */
  #shapes(name: string, types: string, mayVary: boolean): (readonly number[])[] {
    return this.#dtypes(types).map((_, i) => {
      const dims = dimsOf(this.node.attr(name).list?.shape[i]);
      if (dims?.every((size, axis) => size >= (mayVary && axis === 0 ? -1 : 0))) return dims;
      throw invalid(`${name} lacks the shape of feature ${i}`);
    });
  }

  #splitTypes(name: string): (i: number) => DType {
    const dtypes = this.node.dtypes(name);
    return (i) => (dtypes[i] === "int32" ? "int32" : "int64");
  }

  #batched = (dtype: DType, dims: readonly number[]) =>
    specWith(dtype, this.#batch && [...this.#batch, ...dims]);

  /** Adds features that have a tensor in each of the outputs `names`. */
  #add(
    names: readonly string[],
    types: string,
    keys: Keys,
    specsOf: (dtype: DType, i: number) => Spec[],
    read: (batch: Batch, column: Column, i: number, inputs: readonly RawTensor[]) => RawTensor[],
  ): void {
    const dtypes = this.#dtypes(types);
    const specs = dtypes.map(specsOf);
    for (const [part, name] of names.entries()) this.#outputs[name] = specs.map((all) => all[part]);
    this.#readers.push((batch, inputs) => {
      const given = keys(inputs);
      if (given.length !== dtypes.length)
        throw invalid(`there are ${given.length} keys for ${dtypes.length} ${types}`);
      const features = dtypes.map((dtype, i) => read(batch, { key: given[i], dtype }, i, inputs));
      return names.flatMap((_, part) => features.map((all) => all[part]));
    });
  }

  sparse(prefix: string, keys: Keys): void {
    const isList = prefix === LIST;
    const rank = this.#batch ? this.#batch.length + (isList ? 2 : 1) : -1;
    const names = ["indices", "values", "shapes"].map((part) => `${prefix}sparse_${part}`);
    this.#add(
      names,
      `${prefix}sparse_types`,
      keys,
      (dtype) => sparseSpecs(dtype, rank),
      isList ? sparseList : sparseFeature,
    );
  }

  ragged(prefix: string, keys: Keys): void {
    const isList = prefix === LIST;
    const splits = this.#splitTypes(`${prefix}ragged_split_types`);
    const parts = isList ? ["values", "outer_splits", "inner_splits"] : ["values", "row_splits"];
    this.#add(
      parts.map((part) => `${prefix}ragged_${part}`),
      `${prefix}ragged_value_types`,
      keys,
      (dtype, i) => [dtype, splits(i), splits(i)].map((each) => specWith(each, [-1])),
      (batch, column, i) => (isList ? raggedList : raggedFeature)(batch, column, splits(i)),
    );
  }

  dense(prefix: string, keys: Keys, defaults: readonly Given<RawTensor>[]): void {
    const types = `T${prefix}dense`;
    const shapes = this.#shapes(`${prefix}dense_shapes`, types, true);
    this.#add(
      [`${prefix}dense_values`],
      types,
      keys,
      (dtype, i) => [this.#batched(dtype, shapes[i])],
      (batch, column, i, inputs) => [denseFeature(batch, column, shapes[i], defaults[i](inputs))],
    );
  }

  /** `optional` gives the keys of the lists that an example may lack. */
  denseLists(keys: Keys, optional: Keys, withLengths: boolean): void {
    const types = `${LIST}dense_types`;
    const shapes = this.#shapes(`${LIST}dense_shapes`, types, false);
    const names = [`${LIST}dense_values`, ...(withLengths ? [`${LIST}dense_lengths`] : [])];
    this.#add(
      names,
      types,
      keys,
      (dtype, i) => [this.#batched(dtype, [-1, ...shapes[i]]), this.#batched("int64", [])],
      (batch, column, i, inputs) =>
        denseList(batch, column, shapes[i], optional(inputs).includes(column.key)),
    );
  }

  finish(): HostedNode {
    const readers = this.#readers;
    return {
      inputs: this.#inputs,
      outputs: this.#outputs,
      kernel(...inputs) {
        const batch = batchOf(inputs[0]);
        return readers.flatMap((read) => read(batch, inputs));
      },
    };
  }
}

const [CONTEXT, LIST] = ["context_", "feature_list_"];

const parser =
  (declare: (p: Parser) => void): HostedOp =>
  (node, serialized) => {
    const p = new Parser(node, serialized);
    declare(p);
    return p.finish();
  };

// A bare `input()` is the names of the examples, which only TensorFlow's messages use.
export const examples: HostedOps = {
  ParseExample: parser((p) => {
    p.input();
    const [sparse, dense] = [p.keyInputsFor("sparse_types"), p.keyInputsFor("Tdense")];
    p.sparse("", sparse);
    p.dense("", dense, p.defaults("Tdense"));
  }),
  ParseExampleV2: parser((p) => {
    p.input();
    p.sparse("", p.keyInputs());
    const [dense, ragged] = [p.keyInputs(), p.keyInputs()];
    p.dense("", dense, p.defaults("Tdense"));
    p.ragged("", ragged);
  }),
  ParseSingleExample: parser((p) => {
    p.sparse("", p.keyAttr("sparse_keys"));
    p.dense("", p.keyAttr("dense_keys"), p.defaults("Tdense"));
  }),
  ParseSequenceExample: parser((p) => {
    p.input();
    p.sparse(CONTEXT, p.keyAttr("context_sparse_keys"));
    p.dense(CONTEXT, p.keyAttr("context_dense_keys"), p.defaults("Tcontext_dense"));
    p.sparse(LIST, p.keyAttr("feature_list_sparse_keys"));
    p.denseLists(
      p.keyAttr("feature_list_dense_keys"),
      p.keyAttr("feature_list_dense_missing_assumed_empty"),
      true,
    );
  }),
  ParseSequenceExampleV2: parser((p) => {
    p.input();
    const [sparse, dense, ragged, sparseLists, denseLists, raggedLists] = Array.from(
      { length: 6 },
      () => p.keyInputs(),
    );
    const mayLack = p.input("bool");
    const optional: Keys = (inputs) =>
      denseLists(inputs).filter((_, i) => mayLack(inputs).elements[i]);
    p.sparse(CONTEXT, sparse);
    p.dense(CONTEXT, dense, p.defaults("Tcontext_dense"));
    p.ragged(CONTEXT, ragged);
    p.sparse(LIST, sparseLists);
    p.denseLists(denseLists, optional, true);
    p.ragged(LIST, raggedLists);
  }),
  ParseSingleSequenceExample: parser((p) => {
    const optional = p.keyInputs();
    const [sparse, dense, sparseLists, denseLists] = [
      "context_sparse_types",
      "Tcontext_dense",
      "feature_list_sparse_types",
      "feature_list_dense_types",
    ].map((types) => p.keyInputsFor(types));
    p.sparse(CONTEXT, sparse);
    p.dense(CONTEXT, dense, p.defaults("Tcontext_dense"));
    p.input();
    p.sparse(LIST, sparseLists);
    p.denseLists(denseLists, optional, false);
  }),
};
