// Protocol buffers as text, which is what a .pbtxt file holds. The library parses it by descriptors
// that are made from schema.ts, and the result is decoded as a binary file is.
import type { DescMessage, MessageInitShape, Registry } from "@bufbuild/protobuf";
import type * as Wkt from "@bufbuild/protobuf/wkt";
import { checkLimit, decoding, LIMITS, parsing } from "./limits.js";
import { decode, type Message, type Name } from "./protobuf.js";
import { schema } from "./schema.js";
import { ENUM_VALUES, FIELD_NAMES, numbered } from "./text-names.js";

type Declaration = readonly [number: number, type: string, kind?: string];
type MessageProto = MessageInitShape<typeof Wkt.DescriptorProtoSchema>;

/** The text names the type of what an Any holds, so that one must have TensorFlow's name. */
const typeName = (name: string) => (name === "AssetFile" ? "AssetFileDef" : name);
const fullName = (name: string) =>
  name === "Any" ? ".google.protobuf.Any" : `.tensorflow.${typeName(name)}`;

function describeSchema(wkt: typeof Wkt) {
  const { FieldDescriptorProto_Type: Type, FieldDescriptorProto_Label: Label } = wkt;
  const fieldOf = (name: string, [number, type, kind]: Declaration, enumName?: string) => {
    const label = !kind || kind === "optional" ? Label.OPTIONAL : Label.REPEATED;
    const head = { name, number, label, jsonName: name };
    if (kind === "map") return { ...head, type: Type.MESSAGE, typeName: fullName(`To_${type}`) };
    if (enumName) return { ...head, type: Type.ENUM, typeName: fullName(enumName) };
    if (type in schema) return { ...head, type: Type.MESSAGE, typeName: fullName(type) };
    const scalar = type === "size" || type === "integer" ? "INT64" : type.toUpperCase();
    return { ...head, type: Type[scalar as keyof typeof Type] };
  };

  const mapped = new Set<string>();
  const messages = Object.entries(FIELD_NAMES).map(([name, list]): MessageProto => {
    const declared: Declaration[] = Object.values(schema[name as Name]);
    const message = { name: typeName(name), field: [] as object[], reservedName: [] as string[] };
    for (const { name, number, type } of numbered(list)) {
      const declaration = declared.find(([own]) => own === number);
      if (declaration?.[2] === "map") mapped.add(declaration[1]);
      // The parser skips a field whose name is reserved.
      if (declaration) message.field.push(fieldOf(name, declaration, type));
      else message.reservedName.push(name);
    }
    return message;
  });
  const entries = [...mapped].map((type) => ({
    name: `To_${type}`,
    field: [fieldOf("key", [1, "string"]), fieldOf("value", [2, type])],
  }));
  return {
    name: "tensorflow.proto",
    package: "tensorflow",
    dependency: [wkt.file_google_protobuf_any.proto.name],
    messageType: [...messages, ...entries],
    enumType: Object.entries(ENUM_VALUES).map(([name, list]) => ({ name, value: numbered(list) })),
  };
}

/** The library's reflection is large, and few models need it. */
async function makeReader() {
  const [library, wkt, { fromText }] = await Promise.all([
    import("@bufbuild/protobuf"),
    import("@bufbuild/protobuf/wkt"),
    import("@bufbuild/protobuf/txtpb"),
  ]);
  const file = library.create(wkt.FileDescriptorProtoSchema, describeSchema(wkt));
  const registry: Registry = library.createFileRegistry(file, () => wkt.file_google_protobuf_any);
  return (name: Name, text: string): Uint8Array => {
    const type = registry.getMessage(`tensorflow.${name}`) as DescMessage;
    const options = { registry, recursionLimit: LIMITS.nesting };
    return library.toBinary(type, fromText(type, text, options));
  };
}

let reader: ReturnType<typeof makeReader> | undefined;

/** Gives a function that parses a message from text. Its errors blame `file`. */
export async function textDecoder<N extends "SavedModel" | "GraphDef">(
  name: N,
  file: string,
): Promise<(bytes: Uint8Array) => Message<N>> {
  const toBinary = await (reader ??= makeReader());
  return (bytes) => {
    checkLimit(file, bytes.length, LIMITS.textBytes);
    const parse = () => toBinary(name, new TextDecoder().decode(bytes));
    return parsing(file, () => decode(name, decoding(parse)));
  };
}
