// What `defun/models` may use of this entry's insides. Nothing here is promised to users.

// Sources and their files.
export { diagnose, diagnoseStub, headText, isJson, isMarkup } from "./files/diagnose.js";
export {
  type Folder,
  headOf,
  type ModelFile,
  type ModelFiles,
  type OtherFormats,
  type ReadOptions,
  wholeOf,
} from "./files/files.js";
export { noModel } from "./files/locate.js";
export { joined, withoutSecrets } from "./files/request.js";
export { reading } from "./files/source.js";

// TensorFlow's formats.
export { canHold, dtypeOf, typeName, typeNumber } from "./format/dtypes.js";
export { checkLimit, damaged, decoding, LIMITS, Malformed, parsing } from "./format/limits.js";
export { DEFAULT_SIGNATURE } from "./format/names.js";
export { baseName, isModelFile, staysInside } from "./format/paths.js";
export {
  blank,
  decode,
  type Message,
  type Name,
  text,
  viewOf,
} from "./format/protobuf.js";
export { schema } from "./format/schema.js";
export { specIn } from "./format/tensors.js";
export { textDecoder } from "./format/text-format.js";
export { ENUM_VALUES, FIELD_NAMES, numbered } from "./format/text-names.js";
export { numbersIn, rawBytes, type Numbers, widthOf } from "./format/values.js";

// Building graphs and models.
export {
  isControl,
  nameOf,
  neededNodes,
  type NodeDef,
  parameterTypes,
  parseEdge,
  variantOf,
} from "./graphs/definition.js";
export { Values } from "./graphs/flow/values.js";
export { narrowed } from "./graphs/narrow/carriers.js";
export { coreOp } from "./graphs/op-table.js";
export { complete, type Keep, loadWith, markAsLoaded, readSavedModel } from "./load/load.js";
export { Model } from "./load/model.js";
export { LoadedObject } from "./load/objects.js";
export { Session } from "./load/session.js";
export { FILLS_TABLE, hasVagueShapes } from "./load/session-graph.js";
export type { Runnable } from "./load/session-signatures.js";
export { asSignature, namedInputs } from "./load/trace.js";
