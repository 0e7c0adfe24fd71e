// The names that have a meaning among the objects of a model.

/** What TensorFlow revives an object as. */
export const IDENTIFIERS = {
  object: "_generic_user_object",
  list: "trackable_list_wrapper",
  tuple: "trackable_tuple_wrapper",
  dict: "trackable_dict_wrapper",
  signatures: "signature_map",
} as const;

export const CALL = "__call__";
export const SIGNATURES = "signatures";
export const DEFAULT_SIGNATURE = "serving_default";
export const INIT_SIGNATURE = "__saved_model_init_op";

// The children of a table.
export const CREATE = "_create_resource";
export const INITIALIZE = "_initialize";
export const VOCABULARY = "_vocabulary";
export const DEFAULT_VALUE = "_default_value";

/**
 * A child of an optimizer: a list of records, each with a variable (SLOT_OWNER) and its slots by
 * name.
 */
export const SLOTS = "slots";
export const SLOT_OWNER = "variable";

/** Starts the names of the children that defun adds. */
export const OWN_PREFIX = "_defun_";
/** A child of the root: what functions capture, and no property leads to. */
export const CAPTURED = `${OWN_PREFIX}captured`;
/** A child of the root: the variable that random ops draw from. */
export const RANDOM_STATE = `${OWN_PREFIX}random_state`;

/** The numbers of TensorFlow's kinds of TypeSpec. */
export const SPARSE_SPEC = 1;
export const RAGGED_SPEC = 3;
export const VARIABLE_SPEC = 9;

/**
 * An attribute of the IdentityN that marks a custom gradient: how many of the node's inputs are
 * results.
 */
export const GRADIENT_OF = "_gradient_of";
