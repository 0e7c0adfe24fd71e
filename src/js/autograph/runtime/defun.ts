// All that the runtime takes from the rest of the package.
export * as df from "../../index.js";
export { Tensor, Variable } from "../../index.js";
export {
  addIf,
  addLoop,
  compositeTypeOf,
  describe,
  enclosingScope,
  Identified,
  invalid,
  isHandle,
  isMap,
  isSet,
  isTypedArray,
  join,
  markLine,
  markWeak,
  refinish,
  scope as openScope,
  Spec,
  specText,
  toDType,
  toWhole,
  traceGraph,
  userLine,
  weakNumber,
  weaknessOf,
} from "../../core.js";
export type { CompositeType, Shaped, Weakness } from "../../core.js";
