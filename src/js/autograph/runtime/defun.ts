// All that the runtime takes from the rest of the package.
import * as df from "../../index.js";

export { df };
export { Spec, Tensor, Variable } from "../../index.js";
export {
  addIf,
  addLoop,
  addNode,
  compositeTypeOf,
  describe,
  enclosingScope,
  Identified,
  invalid,
  isArrayBuffer,
  isHandle,
  isMap,
  isNumeric as isNumericDType,
  isSet,
  isTypedArray,
  join,
  markLine,
  markWeak,
  mayCoerce,
  ops,
  replaceOutputs,
  scope as openScope,
  specText,
  toDType,
  toWhole,
  traceGraph,
  userLine,
  warnOnce,
  weakNumber,
  weaknessOf,
  widenWeak,
} from "../../internal.js";
export type { CompositeType, Shaped, Weakness } from "../../internal.js";
