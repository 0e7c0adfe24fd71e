// Writing lookup tables: a function that makes each, and one that fills it.
import { type LookupTable, Spec } from "../../index.js";
import { CODES, LINE_NUMBER, WHOLE_LINE } from "../../internal.js";
import { diagnoseStub } from "../files/diagnose.js";
import { shapeOf } from "../format/dtypes.js";
import { rawTensorOf } from "../format/tensors.js";
import type { RawTensor } from "../format/values.js";
import { MutableTable } from "../graphs/tables.js";
import type { FunctionParts } from "./functions.js";
import { constantNode, node, type NodeInit, textAttr, typeAttr } from "./nodes.js";

export const TABLE_SPEC = new Spec(CODES.resource, null);
export const PATH_SPEC = new Spec(CODES.string, []);

const [NUL, NEWLINE, RETURN] = [0, 10, 13];

export function tableNode(name: string, table: LookupTable): NodeInit {
  const attrs = {
    shared_name: textAttr(name),
    key_dtype: typeAttr(table.keyDType),
    value_dtype: typeAttr(table.valueDType),
  };
  if (!(table instanceof MutableTable)) return node(name, "HashTableV2", [], attrs);
  const { dims } = table.defaultValue;
  if (dims!.length === 0) return node(name, "MutableHashTableV2", [], attrs);
  return node(name, "MutableHashTableOfTensorsV2", [], {
    ...attrs,
    value_shape: { shape: shapeOf(dims) },
  });
}

export const tableCreator = (name: string, table: LookupTable): FunctionParts => ({
  title: "create_table",
  inputs: [],
  nodes: [tableNode(name, table)],
  outputs: [["output", TABLE_SPEC, `${name}:table_handle:0`]],
  targets: [name],
});

/** A vocabulary file of `words`, if `numbers` are their line numbers and each word fits on a line. */
function vocabularyOf(words: RawTensor, numbers: RawTensor): Uint8Array | undefined {
  const lines = words.elements;
  if (!Array.isArray(lines) || lines.length === 0 || numbers.dtype !== "int64") return undefined;
  const isLine = (line: Uint8Array) =>
    line.length > 0 && ![NUL, NEWLINE, RETURN].some((byte) => line.includes(byte));
  const counts = (numbers.elements as BigInt64Array).every((n, i) => n === BigInt(i));
  if (!counts || !lines.every(isLine)) return undefined;
  const text = new Uint8Array(lines.reduce((size, line) => size + line.length + 1, 0)).fill(
    NEWLINE,
  );
  let end = 0;
  for (const line of lines) text.set(line, (end += line.length + 1) - line.length - 1);
  // `load` would mistake such a file for an HTML page or a Git LFS pointer.
  return diagnoseStub("", text) ? undefined : text;
}

/**
 * The function that fills a table. A vocabulary becomes an asset, whose path it takes after the
 * table; other entries are constants.
 */
export function tableInitializer(table: LookupTable): { parts: FunctionParts; asset?: Uint8Array } {
  const [keys, values] = Object.values(table.export()).map(rawTensorOf);
  const byWord = vocabularyOf(keys, values);
  const asset = byWord ?? vocabularyOf(values, keys);
  const common = { title: "fill_table", outputs: [], targets: ["fill"] };
  if (asset && !(table instanceof MutableTable)) {
    const [key, value] = byWord ? [WHOLE_LINE, LINE_NUMBER] : [LINE_NUMBER, WHOLE_LINE];
    const columns = { key_index: { i: BigInt(key) }, value_index: { i: BigInt(value) } };
    const nodes = [node("fill", "InitializeTableFromTextFileV2", ["table", "path"], columns)];
    const inputs = [["table", TABLE_SPEC] as const, ["path", PATH_SPEC] as const];
    return { parts: { ...common, inputs, nodes }, asset };
  }
  const types = { Tin: typeAttr(keys.dtype), Tout: typeAttr(values.dtype) };
  const nodes = [
    constantNode("keys", keys),
    constantNode("values", values),
    node("fill", "LookupTableImportV2", ["table", "keys:output:0", "values:output:0"], types),
  ];
  return { parts: { ...common, inputs: [["table", TABLE_SPEC]], nodes } };
}
