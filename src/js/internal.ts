// What the package's other entries may use beside the public API. Nothing here is promised to users.

// Checking arguments, and naming values in errors.
export {
  className,
  isForeign,
  checkFunction,
  checkOptions,
  checkType,
  describe,
  invalid,
  precondition,
  isPromise,
} from "./base/errors.js";
export { isArrayBuffer, isBlob, isMap, isSet, isUrl, isUint8Array } from "./base/realms.js";
export { userLine, withSource } from "./base/source.js";
export { choice, fixedInteger, flag } from "./ops/arguments.js";

// Objects of defun's own.
export { Identified } from "./base/identity.js";
export { addMembers } from "./base/members.js";
export { DESCRIBE, DISPOSE, INSPECT } from "./base/symbols.js";
export { seeThroughProxies, markSelf, unproxied } from "./base/proxies.js";

// What traces rely on in modules, and which variables those use.
export { announceChange, isGuarding, addGuard } from "./base/guards.js";
export { UNTRAINED, noteModel, recordUsage, Usage } from "./dispatch/usage.js";
export { warnOnce } from "./base/warnings.js";
export { warnOfUntracked } from "./transforms/grad/untrained.js";

// Specs and tensors.
export { CODES, dtypeOf, isHandle, isNumeric, partsOf } from "./base/dtype.js";
export { PackedStrings } from "./base/packed-strings.js";
export {
  type Dims,
  Shaped,
  fits,
  isFloat,
  isInexact,
  join,
  shapesAgree,
  sizeOf,
  specOf,
  specText,
  toDims,
} from "./base/spec.js";
export { beforeCast, toDType, toIndices, toTensor } from "./dispatch/convert.js";
export { newVariable } from "./dispatch/variable.js";
export { toValue } from "./dispatch/signature.js";
export { toInt32, sizeAlong, widened } from "./ops/arguments.js";
export { toWhole, weakNumber, widenWeak } from "./dispatch/weak.js";
export { isTypedArray } from "./values/elements.js";
export { Handle } from "./values/handles.js";
export { EagerTensor } from "./values/tensor.js";
export { markWeak, type Weakness, weaknessOf } from "./values/weak.js";

// Structures of them.
export { type CompositeType, compositeTypeNamed, compositeTypeOf } from "./base/composite.js";
export {
  type Conformity,
  type Signature,
  conform,
  signatureText,
  toSignature,
} from "./dispatch/signature.js";
export { type Flat, flatten, unflatten, setOwn } from "./values/nest.js";
export {
  type Root,
  type Structure,
  isPlainObject,
  leafPaths,
  pathStep,
  pathText,
  structureDifference,
} from "./values/structure.js";

// Applying ops, and building graphs of them.
export { addIf } from "./control/branch.js";
export { addLoop, flattenState, stateNames, traceBody, widenState } from "./control/loop.js";
export { apply, applyAll, applyGraph } from "./dispatch/apply.js";
export { inScope, replaceOutputs, traceEagerOp, traceGraph } from "./dispatch/graph-builder.js";
export { mayCoerce } from "./dispatch/interceptors.js";
export type { Attrs } from "./graph/attrs.js";
export { addCall, addNode, addParameter, finish, markLine } from "./graph/build.js";
export { findOutput } from "./graph/names.js";
export { onDevice } from "./graph/placement.js";
export { closeRecursion, declareResults, groupRecursion } from "./graph/recursion.js";
export { enclosingScope, scope } from "./graph/scope.js";
export { type ArgInfo, type AttrInfo, Op, type OpName, ops } from "./wasm/op.js";

// Running graphs.
export { signalOf } from "./run/abort.js";
export {
  type Accelerator,
  accelerator,
  callDevice,
  callOptionsOf,
  GPU,
  setAccelerator,
} from "./run/accelerator.js";
export type { CompileListener } from "./run/compiled.js";
export { complete, completeAsync, runGraph } from "./run/complete.js";
export { periodicYield } from "./run/event-loop.js";
export { Run } from "./run/run.js";
export { NeedsAsync } from "./run/tasks.js";

// Traced functions.
export { ConditionWatch } from "./tracing/conditions.js";
export { declareParameters, parametersOf } from "./base/parameters.js";
export { training, withTraining } from "./tracing/ambient.js";
export { checkAsyncCall, traceOf } from "./tracing/concrete.js";
export { tracerOf } from "./tracing/function.js";
export { resultsOf } from "./tracing/record.js";
export { Trace } from "./tracing/trace.js";

// Gradients and host ops.
export { CallbackHost } from "./dispatch/host.js";
export { maxHostOrder } from "./generated/schema.js";
export { Host, newHostId } from "./graph/host.js";
export { gradientHost } from "./host/gradient.js";
export { readGradients } from "./transforms/grad/cotangents.js";
export { addCustomGradient } from "./transforms/grad/custom-gradient.js";
export { rowsOf } from "./transforms/grad/indexed-slices.js";
export { isTrainable } from "./transforms/grad/arguments.js";

// Random state and vocabularies.
export { nextSeed, randomState } from "./ops/random/state.js";
export { usualDefault } from "./ops/text/table.js";
export { LINE_NUMBER, WHOLE_LINE, readFile, readVocabulary } from "./ops/text/vocabulary.js";

// Devices, replicas and threads.
export { deviceNumber, existingDevice, existingDevices } from "./dispatch/devices.js";
export { acrossReplicas, asReplica, isReplicating, meanOverReplicas } from "./dispatch/replicas.js";
export { wakeSleepers } from "./run/tasks.js";
export { REASON_BYTES, threads, WorkerBlock, type WorkerLayout } from "./wasm/threads.js";

// Linking the GPU's module to the core, and telling listeners of it.
export { emit, observed, since } from "./run/events.js";
export { isTiming, type Timing } from "./run/profile.js";
export type { Pointer } from "./wasm/exports.js";
export { readTensor } from "./values/marshal.js";
export { LARGE_BYTES, LargeStorage } from "./wasm/large.js";
export { marshalling, marshalSpec, readSpec } from "./wasm/marshal.js";
export { mapMarshalled, tensorSpec } from "./wasm/transfer.js";
export {
  checked,
  core,
  coreError,
  guard,
  linkage,
  marshalArea,
  readChars,
  readString,
  shared,
} from "./wasm/runtime.js";
