// What TensorFlow calls the fields of the messages in schema.ts, which its text format spells out.
// A list has every field, also those that defun skips. Each name has the number after that of the one
// before, unless it gives its own, and an enum's name follows a colon.
import type { Name } from "./protobuf.js";

export const FIELD_NAMES: { readonly [N in Name]?: string } = {
  SavedModel: "saved_model_schema_version meta_graphs",
  MetaGraph:
    "meta_info_def graph_def saver_def collection_def signature_def asset_file_def object_graph_def",
  MetaInfo:
    "meta_graph_version stripped_op_list any_info tags tensorflow_version tensorflow_git_version " +
    "stripped_default_attrs function_aliases",
  Version: "producer min_consumer bad_consumers",
  SaverDef:
    "filename_tensor_name save_tensor_name restore_op_name max_to_keep sharded " +
    "keep_checkpoint_every_n_hours version:CheckpointFormat",
  Collection: "node_list bytes_list int64_list float_list any_list",
  Names: "value",
  BytesList: "value",
  AnyList: "value",
  SignatureDef: "inputs outputs method_name defaults",
  TensorInfo: "name dtype:DataType tensor_shape coo_sparse composite_tensor",
  SparseInfo: "values_tensor_name indices_tensor_name dense_shape_tensor_name",
  CompositeInfo: "type_spec components",
  AssetFile: "tensor_info filename",

  GraphDef: "node library version versions debug_info",
  Library: "function gradient registered_gradients",
  FunctionGradient: "function_name gradient_func",
  RegisteredGradient: "gradient_func registered_op_type",
  FunctionDef: "signature node_def=3 ret attr control_ret arg_attr resource_arg_unique_id",
  ArgAttrsEntry: "key value",
  ArgAttrs: "attr",
  OpDef:
    "name input_arg output_arg attr summary description deprecation=8 is_aggregate=16 is_stateful " +
    "is_commutative allows_uninitialized_input control_output is_distributed_communication",
  ArgDef:
    "name description type:DataType type_attr number_attr type_list_attr handle_data is_ref=16 " +
    "experimental_full_type",
  HandleData: "dtype:DataType shape",
  NodeDef: "name op input device attr experimental_debug_info experimental_type",
  Attr: "list s i f b type:DataType shape tensor placeholder func",
  AttrList: "s=2 i f b type:DataType shape tensor func",
  FunctionName: "name attr",
  Shape: "dim=2 unknown_rank",
  Dim: "size name",
  Tensor:
    "dtype:DataType tensor_shape version_number tensor_content float_val double_val int_val " +
    "string_val scomplex_val int64_val bool_val dcomplex_val half_val resource_handle_val " +
    "variant_val uint32_val uint64_val float8_val",

  ObjectGraph: "nodes concrete_functions",
  SavedObject:
    "children slot_variables=3 user_object asset function variable bare_concrete_function constant " +
    "resource saveable_objects captured_tensor registered_name serialized_user_proto dependencies " +
    "registered_saver",
  Empty: "device",
  CapturedTensor: "name concrete_function",
  Child: "node_id local_name",
  Slot: "original_variable_node_id slot_name slot_variable_node_id",
  UserObject: "identifier version metadata",
  SavedAsset: "asset_file_def_index",
  SavedFunction: "concrete_functions function_spec",
  FunctionSpec: "fullargspec is_method input_signature=5 jit_compile",
  SavedVariable:
    "dtype:DataType shape trainable synchronization aggregation name device " +
    "experimental_distributed_variable_components",
  SavedConcrete:
    "concrete_function_name argument_keywords allowed_positional_arguments function_spec",
  SavedConstant: "operation",
  SavedTrace: "bound_inputs=2 canonicalized_input_signature output_signature",

  Value:
    "none_value float64_value=11 int64_value string_value bool_value tensor_shape_value=31 " +
    "tensor_dtype_value:DataType tensor_spec_value type_spec_value bounded_tensor_spec_value " +
    "list_value=51 tuple_value dict_value named_tuple_value tensor_value numpy_value",
  Values: "values",
  Dict: "fields",
  NamedTuple: "name values",
  Pair: "key value",
  TensorSpec: "name shape dtype:DataType minimum maximum",
  TypeSpec: "type_spec_class:TypeSpecClass type_state type_spec_class_name num_flat_components",
};

const TYPES = (
  "FLOAT DOUBLE INT32 UINT8 INT16 INT8 STRING COMPLEX64 INT64 BOOL QINT8 QUINT8 QINT32 BFLOAT16 " +
  "QINT16 QUINT16 UINT16 COMPLEX128 HALF RESOURCE VARIANT UINT32 UINT64 FLOAT8_E5M2 FLOAT8_E4M3FN " +
  "FLOAT8_E4M3FNUZ FLOAT8_E4M3B11FNUZ FLOAT8_E5M2FNUZ INT4 UINT4"
).split(" ");

/** The values of enums, in the same notation. */
export const ENUM_VALUES: Readonly<Record<string, string>> = {
  DataType: [
    "DT_INVALID=0",
    ...TYPES.map((type) => `DT_${type}`),
    ...TYPES.map((type, i) => `DT_${type}_REF=${101 + i}`),
  ].join(" "),
  CheckpointFormat: "LEGACY=0 V1 V2",
  TypeSpecClass:
    "UNKNOWN=0 SPARSE_TENSOR_SPEC INDEXED_SLICES_SPEC RAGGED_TENSOR_SPEC TENSOR_ARRAY_SPEC " +
    "DATA_DATASET_SPEC DATA_ITERATOR_SPEC OPTIONAL_SPEC PER_REPLICA_SPEC VARIABLE_SPEC " +
    "ROW_PARTITION_SPEC REGISTERED_TYPE_SPEC=12 EXTENSION_TYPE_SPEC",
};

/** The items of a list of names. */
export function numbered(list: string): { name: string; number: number; type?: string }[] {
  let number = 0;
  return list.split(" ").map((item) => {
    const [, name, own, type] = /^(\w+)(?:=(\d+))?(?::(\w+))?$/.exec(item)!;
    number = own ? Number(own) : number + 1;
    return { name, number, type };
  });
}
