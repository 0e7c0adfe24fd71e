// Ops on lookup tables. Those that a model holds are made when it loads.
import { DefunError } from "../../../index.js";
import {
  apply,
  type Handle,
  LINE_NUMBER,
  type Op,
  ops,
  readVocabulary,
  scope,
  WHOLE_LINE,
} from "../../../internal.js";
import type { Rewrite, Rewrites } from "../imported-node.js";
import { creatorOf, MutableTable } from "../tables.js";

/** An op of TensorFlow 1 that takes a reference to a table, where its successor takes a handle. */
const successor =
  (op: Op): Rewrite =>
  (node, ...inputs) =>
    node.lowerTo(op, inputs);

/** Each run makes a new table. */
const anonymous: Rewrite = (node, ...reservedKeys) => {
  const [op, attrs] = creatorOf(node.def, reservedKeys);
  return node.lowerTo(op, [], attrs);
};

/** The table outlives the call of the function that makes it. */
const lasting: Rewrite = (node, ...reservedKeys) => {
  creatorOf(node.def, reservedKeys);
  return node.library.model.table(node.def).handle;
};

const find: Rewrite = (node, table, keys, fallback) =>
  node.asDeclared(node.lowerTo(ops.LookupTableFindV2, [table, keys, fallback])[0]);

const importEntries: Rewrite = (node, table, keys, values) => {
  const { owner } = table as Handle;
  if (!(owner instanceof MutableTable))
    return node.lowerTo(ops.LookupTableImportV2, [table, keys, values]);
  owner.import(keys, values);
  return [];
};

const exportEntries: Rewrite = (node, table) => {
  const [keys, values] = node.lowerTo(ops.LookupTableExportV2, [table], {
    _may_hold_vectors: true,
  });
  return { keys, values };
};

/** Tables are filled eagerly, while the model loads. */
const fillFromFile: Rewrite = (node, table, path) => {
  if (scope) throw new DefunError("Unimplemented", "only a model's initializer can read an asset");
  // TensorFlow lets an initializer run twice.
  if (apply(ops.LookupTableSizeV2, [table]).item<bigint>() > 0n) return [];
  const { bytes, origin } = node.library.model.asset(path.item<string>());
  const format = {
    keyColumn: node.int("key_index", WHOLE_LINE),
    valueColumn: node.int("value_index", LINE_NUMBER),
    delimiter: node.text("delimiter", "\t"),
    size: node.int("vocab_size", -1),
    offset: node.attr("offset").i,
    tensorflow: true,
  };
  readVocabulary(table as Handle, bytes, format, origin);
  return [];
};

export const tables: Rewrites = {
  AnonymousMutableDenseHashTable: anonymous,
  AnonymousMutableHashTableOfTensors: anonymous,
  HashTable: lasting,
  HashTableV2: lasting,
  MutableDenseHashTableV2: lasting,
  MutableHashTableOfTensorsV2: lasting,
  MutableHashTableV2: lasting,
  InitializeTable: successor(ops.LookupTableImportV2),
  InitializeTableV2: successor(ops.LookupTableImportV2),
  InitializeTableFromTextFile: fillFromFile,
  InitializeTableFromTextFileV2: fillFromFile,
  LookupTableExport: exportEntries,
  LookupTableExportV2: exportEntries,
  LookupTableFind: find,
  LookupTableFindV2: find,
  LookupTableImport: importEntries,
  LookupTableImportV2: importEntries,
  LookupTableInsert: successor(ops.LookupTableInsertV2),
  LookupTableSize: successor(ops.LookupTableSizeV2),
};
