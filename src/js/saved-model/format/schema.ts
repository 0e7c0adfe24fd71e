// The parts of TensorFlow's protocol buffers that a SavedModel needs. A field is its number, its
// type and, unless it is a plain one, its kind: "repeated", "lazy" (the same, decoded when first
// read), "optional" (a member of a oneof), or "map" (from strings).
//
// Numbers from 9001 on are defun's own additions, which TensorFlow skips. They are covered by
// FORMAT_VERSION, and listed in docs/saving.md.

/** Goes up when a reader that skipped a new addition would get a model wrong. */
export const FORMAT_VERSION = 2;

export const schema = {
  SavedModel: { schemaVersion: [1, "size"], metaGraphs: [2, "MetaGraph", "repeated"] },
  MetaGraph: {
    info: [1, "MetaInfo"],
    graph: [2, "GraphDef"],
    saver: [3, "SaverDef"],
    collections: [4, "Collection", "map"],
    signatures: [5, "SignatureDef", "map"],
    assets: [6, "AssetFile", "repeated"],
    objects: [7, "ObjectGraph"],
  },
  MetaInfo: {
    tags: [4, "string", "repeated"],
    strippedDefaults: [7, "bool"],
    formatVersion: [9001, "int32"],
  },
  Version: { producer: [1, "int32"], minConsumer: [2, "int32"] },
  SaverDef: {
    filename: [1, "string"],
    save: [2, "string"],
    restore: [3, "string"],
    version: [7, "int32"],
  },
  Collection: { nodes: [1, "Names"], bytes: [2, "BytesList"], any: [5, "AnyList"] },
  Names: { values: [1, "string", "repeated"] },
  BytesList: { values: [1, "bytes", "repeated"] },
  VariableDef: { tensor: [1, "string"], initializer: [2, "string"], slice: [4, "VariableSlice"] },
  VariableSlice: {
    name: [1, "string"],
    offsets: [3, "size", "repeated"],
    sizes: [4, "size", "repeated"],
  },
  AnyList: { values: [1, "Any", "repeated"] },
  Any: { value: [2, "bytes"] },
  SignatureDef: {
    inputs: [1, "TensorInfo", "map"],
    outputs: [2, "TensorInfo", "map"],
    method: [3, "string"],
    defaults: [4, "Tensor", "map"],
  },
  TensorInfo: {
    name: [1, "string", "optional"],
    dtype: [2, "int32"],
    shape: [3, "Shape"],
    sparse: [4, "SparseInfo"],
    composite: [5, "CompositeInfo"],
  },
  SparseInfo: { values: [1, "string"], indices: [2, "string"], denseShape: [3, "string"] },
  CompositeInfo: { spec: [1, "TypeSpec"], components: [2, "TensorInfo", "repeated"] },
  AssetFile: { tensor: [1, "TensorInfo"], filename: [2, "string"] },

  // Graphs.
  GraphDef: {
    nodes: [1, "NodeDef", "lazy"],
    library: [2, "Library"],
    versions: [4, "Version"],
  },
  Library: {
    functions: [1, "FunctionDef", "repeated"],
    gradients: [2, "FunctionGradient", "repeated"],
    registered: [3, "RegisteredGradient", "repeated"],
  },
  FunctionGradient: { of: [1, "string"], gradient: [2, "string"] },
  RegisteredGradient: { gradient: [1, "string"], of: [2, "string"] },
  FunctionDef: {
    signature: [1, "OpDef"],
    nodes: [3, "NodeDef", "lazy"],
    results: [4, "string", "map"],
    attrs: [5, "Attr", "map"],
    targets: [6, "string", "map"],
    argAttrs: [7, "ArgAttrsEntry", "repeated"],
    name: [9001, "string"],
  },
  ArgAttrsEntry: { index: [1, "int32"], value: [2, "ArgAttrs"] },
  ArgAttrs: { attrs: [1, "Attr", "map"] },
  OpDef: {
    name: [1, "string"],
    inputs: [2, "ArgDef", "repeated"],
    outputs: [3, "ArgDef", "repeated"],
    stateful: [17, "bool"],
    targets: [20, "string", "repeated"],
  },
  ArgDef: { name: [1, "string"], dtype: [3, "int32"], held: [7, "HandleData", "repeated"] },
  HandleData: { dtype: [1, "int32"], shape: [2, "Shape"] },
  NodeDef: {
    name: [1, "string"],
    op: [2, "string"],
    inputs: [3, "string", "repeated"],
    attrs: [5, "Attr", "map"],
    host: [9001, "HostOp"],
    /** The node that this one, with those before it, stands in for in TensorFlow. */
    original: [9002, "NodeDef"],
    /** Whether the op has the core's meaning, which may not be TensorFlow's. */
    isOwn: [9003, "bool"],
  },
  /** A NodeDef, read for its op alone. */
  NodeOp: { op: [2, "string"] },
  /** A callback of the user's. */
  HostOp: {
    name: [1, "string"],
    inputs: [2, "Value"],
    outputs: [3, "Value"],
    autoGradient: [4, "bool"],
    /** 1 if the op is the callback's gradient, 2 if it is the gradient of that, and so on. */
    order: [5, "int32"],
  },
  Attr: {
    list: [1, "AttrList"],
    s: [2, "bytes", "optional"],
    i: [3, "int64", "optional"],
    f: [4, "float", "optional"],
    b: [5, "bool", "optional"],
    type: [6, "int32", "optional"],
    shape: [7, "Shape"],
    tensor: [8, "Tensor"],
    func: [10, "FunctionName"],
  },
  AttrList: {
    s: [2, "bytes", "repeated"],
    i: [3, "integer", "repeated"],
    f: [4, "float", "repeated"],
    type: [6, "int32", "repeated"],
    shape: [7, "Shape", "repeated"],
    func: [9, "FunctionName", "repeated"],
  },
  FunctionName: { name: [1, "string"] },
  Shape: { dims: [2, "Dim", "repeated"], unknownRank: [3, "bool"] },
  Dim: { size: [1, "size"] },
  Tensor: {
    dtype: [1, "int32"],
    shape: [2, "Shape"],
    content: [4, "bytes"],
    floats: [5, "float", "repeated"],
    doubles: [6, "double", "repeated"],
    ints: [7, "int32", "repeated"],
    strings: [8, "bytes", "repeated"],
    complexes: [9, "float", "repeated"],
    longs: [10, "int64", "repeated"],
    bools: [11, "bool", "repeated"],
    halves: [13, "int32", "repeated"],
    unsigned: [16, "size", "repeated"],
    unsignedLongs: [17, "int64", "repeated"],
  },

  // The objects of a model.
  ObjectGraph: { nodes: [1, "SavedObject", "repeated"], traces: [2, "SavedTrace", "map"] },
  SavedObject: {
    children: [1, "Child", "repeated"],
    slots: [3, "Slot", "repeated"],
    object: [4, "UserObject"],
    asset: [5, "SavedAsset"],
    function: [6, "SavedFunction"],
    variable: [7, "SavedVariable"],
    concrete: [8, "SavedConcrete"],
    constant: [9, "SavedConstant"],
    resource: [10, "Empty"],
    capturedTensor: [12, "CapturedTensor"],
    /** The JavaScript class that TensorFlow's word does not tell. */
    className: [9001, "string"],
  },
  Empty: {},
  CapturedTensor: { name: [1, "string"], function: [2, "string"] },
  Child: { id: [1, "int32"], name: [2, "string"] },
  Slot: { variable: [1, "int32"], name: [2, "string"], id: [3, "int32"] },
  UserObject: { identifier: [1, "string"], version: [2, "Version"] },
  SavedAsset: { index: [1, "int32"] },
  SavedFunction: { traces: [1, "string", "repeated"], spec: [2, "FunctionSpec"] },
  FunctionSpec: {
    argspec: [1, "Value"],
    isMethod: [2, "bool"],
    inputSignature: [5, "Value"],
    /** The function takes no keywords. */
    fromJavaScript: [9001, "bool"],
  },
  SavedVariable: {
    dtype: [1, "int32"],
    shape: [2, "Shape"],
    trainable: [3, "bool"],
    name: [6, "string"],
    /** The name, if it is one that TensorFlow would refuse. */
    fullName: [9001, "string"],
  },
  SavedConcrete: {
    trace: [1, "string"],
    keywords: [2, "string", "repeated"],
    positional: [3, "size"],
    spec: [4, "FunctionSpec"],
  },
  SavedConstant: { node: [1, "string"] },
  SavedTrace: {
    captures: [2, "int32", "repeated"],
    inputs: [3, "Value"],
    outputs: [4, "Value"],
    /** It was traced inside a module's call with `training`. */
    training: [9001, "bool"],
  },

  // The structure of arguments and results.
  Value: {
    none: [1, "Empty"],
    float: [11, "double", "optional"],
    int: [12, "sint64", "optional"],
    string: [13, "string", "optional"],
    bool: [14, "bool", "optional"],
    shape: [31, "Shape"],
    dtype: [32, "int32", "optional"],
    spec: [33, "TensorSpec"],
    typeSpec: [34, "TypeSpec"],
    boundedSpec: [35, "TensorSpec"],
    list: [51, "Values"],
    tuple: [52, "Values"],
    dict: [53, "Dict"],
    namedTuple: [54, "NamedTuple"],
    tensor: [55, "Tensor"],
    numpy: [56, "Tensor"],
    /** The JavaScript class that TensorFlow's word does not tell. */
    className: [9001, "string"],
    /** A dict's keys, in the order in which they were written. */
    order: [9002, "string", "repeated"],
    /** The object that an argument was, where its identity chose the trace. */
    object: [9003, "int32", "optional"],
    /** A composite's meta, or the keys of a Map. */
    meta: [9004, "Value"],
    /** What a handle holds. */
    held: [9005, "TensorSpec"],
    /** The earlier leaf that was the same variable. */
    alias: [9006, "int32", "optional"],
  },
  Values: { values: [1, "Value", "repeated"] },
  Dict: { fields: [1, "Value", "map"] },
  NamedTuple: { name: [1, "string"], fields: [2, "Pair", "repeated"] },
  Pair: { key: [1, "string"], value: [2, "Value"] },
  TensorSpec: { name: [1, "string"], shape: [2, "Shape"], dtype: [3, "int32"] },
  TypeSpec: {
    kind: [1, "int32"],
    state: [2, "Value"],
    name: [3, "string"],
    components: [4, "int32"],
  },

  // What the parsing ops read. A SequenceExample is an Example with lists.
  Example: { features: [1, "Features", "repeated"], lists: [2, "FeatureLists", "repeated"] },
  Features: { entries: [1, "Feature", "map"] },
  FeatureLists: { entries: [1, "FeatureList", "map"] },
  FeatureList: { steps: [1, "Feature", "repeated"] },
  Feature: { strings: [1, "BytesList"], floats: [2, "FloatList"], longs: [3, "Int64List"] },
  FloatList: { values: [1, "float", "repeated"] },
  Int64List: { values: [1, "int64", "repeated"] },

  // Checkpoints.
  BundleHeader: { shards: [1, "int32"], bigEndian: [2, "bool"], version: [3, "Version"] },
  BundleEntry: {
    dtype: [1, "int32"],
    shape: [2, "Shape"],
    shard: [3, "int32"],
    offset: [4, "size"],
    size: [5, "size"],
    checksum: [6, "fixed32"],
    slices: [7, "Slice", "repeated"],
  },
  Slice: { extents: [1, "Extent", "repeated"] },
  Extent: { start: [1, "size"], length: [2, "size", "optional"] },
  CheckpointGraph: { nodes: [1, "CheckpointObject", "repeated"] },
  CheckpointObject: {
    children: [1, "Child", "repeated"],
    attributes: [2, "CheckpointAttribute", "repeated"],
    slots: [3, "Slot", "repeated"],
  },
  CheckpointAttribute: { name: [1, "string"], key: [3, "string"] },
} as const;
