// Writing graphs as TensorFlow's functions. The ops are TensorFlow's, so this is a transcription,
// but for the few nodes that need a stand-in.
import {
  type AttrValue,
  DefunError,
  type Graph,
  type Node,
  type Spec,
  type SymbolicTensor,
  type Tensor,
} from "../../index.js";
import {
  type ArgInfo,
  type AttrInfo,
  CODES,
  type OpName,
  ops,
  type Shaped,
} from "../../internal.js";
import { typeNumber } from "../format/dtypes.js";
import { GRADIENT_OF } from "../format/names.js";
import type { MessageInit } from "../format/protobuf.js";
import { rawTensorOf } from "../format/tensors.js";
import { writeConstant } from "../format/values.js";
import { HostedKernel } from "../graphs/hosted/hosted-op.js";
import { Draft } from "./draft.js";
import { hostedNodes, hostedOutput } from "./hosted.js";
import { describeHost } from "./hosts.js";
import {
  type Attr,
  Namer,
  node,
  type NodeInit,
  outerShape,
  shapesAttr,
  textAttr,
  typeAttr,
  typesAttr,
} from "./nodes.js";
import { standInFor } from "./stand-ins.js";
import { heldBy } from "./structure.js";

/** Ops that work on this program's own datasets and threads. */
const LOCAL_OPS = /^_/;

const isList = (arg: ArgInfo) => Boolean(arg.count || arg.mixed);

/** Each of an op's inputs or outputs, with its tensors. All lists have one length. */
function grouped<T>(args: readonly ArgInfo[], items: readonly T[]): [ArgInfo, T[]][] {
  const lists = args.filter(isList).length;
  const length = (items.length - args.length + lists) / lists;
  let end = 0;
  return args.map((arg) => [arg, items.slice(end, (end += isList(arg) ? length : 1))]);
}

/** The attributes that follow from the dtypes and the number of some inputs or outputs. */
function impliedAttrs(args: readonly ArgInfo[], tensors: readonly Tensor[]): Record<string, Attr> {
  const attrs: Record<string, Attr> = {};
  for (const [{ type, count, mixed }, group] of grouped(args, tensors)) {
    if (count) attrs[count] = { i: BigInt(group.length) };
    if (type && mixed) attrs[type] = typesAttr(group);
    else if (type && group.length > 0) attrs[type] = typeAttr(group[0].dtype);
  }
  return attrs;
}

function argDef(name: string, spec: Shaped): MessageInit<"ArgDef"> {
  const held = spec.code === CODES.resource && spec.held ? [heldBy(spec)] : [];
  return { name, dtype: typeNumber(spec.dtype), held };
}

export interface FunctionParts {
  /** What defun calls it. */
  title: string;
  inputs: readonly (readonly [name: string, spec: Shaped])[];
  nodes: readonly NodeInit[];
  /** Each with the edge that gives it. */
  outputs: readonly (readonly [name: string, spec: Shaped, edge: string])[];
  targets: readonly string[];
}

export class FunctionLibrary {
  readonly functions: MessageInit<"FunctionDef">[] = [];
  readonly #names = new Map<number, string>();
  readonly #namer = new Namer();
  readonly #worklist: [Graph, string, string][] = [];

  newName(title: string): string {
    return `__inference_${this.#namer.take(title)}_0`;
  }

  add(name: string, { title, inputs, nodes, outputs, targets }: FunctionParts): void {
    this.functions.push({
      name: title,
      signature: {
        name,
        inputs: inputs.map(([name, spec]) => argDef(name, spec)),
        outputs: outputs.map(([name, spec]) => argDef(name, spec)),
        stateful: true,
        targets,
      },
      nodes,
      results: outputs.map(([name, , edge]) => [name, edge] as const),
      targets: targets.map((target) => [target, target] as const),
      attrs: [["_input_shapes", shapesAttr(inputs.map(([, spec]) => spec))]],
    });
  }

  /** Writes a graph and those that it reaches, each once. `owner` names it in an error. */
  write(graph: Graph, owner: string): string {
    const name = this.#nameOf(graph, owner);
    for (let next = this.#worklist.pop(); next; next = this.#worklist.pop())
      this.#transcribe(...next);
    return name;
  }

  #nameOf(graph: Graph, owner: string): string {
    let name = this.#names.get(graph.pointer);
    if (name === undefined) {
      this.#names.set(graph.pointer, (name = this.newName(graph.name)));
      this.#worklist.push([graph, name, owner]);
    }
    return name;
  }

  /** Undefined for a default, which is left out: an older TensorFlow may lack the attribute. */
  #attr({ kind, fallback }: AttrInfo, value: AttrValue, owner: string): Attr | undefined {
    switch (kind) {
      case "int":
        return { i: BigInt(value as number) };
      case "bool":
        return value || fallback ? { b: value as boolean } : undefined;
      case "float":
        return { f: value as number };
      case "dtype":
        return typeAttr(value as string);
      case "choice":
      case "string":
      case "host":
        return value ? textAttr(value as string) : undefined;
      case "ints":
        return (value as number[]).length > 0 ? { list: { i: value as number[] } } : undefined;
      case "tensor":
        return { tensor: writeConstant(rawTensorOf(value as Tensor)) };
      case "shape":
        return { shape: outerShape(value as Shaped) };
      case "specs":
        return typesAttr(value as Spec[]);
      case "function":
        return { func: { name: this.#nameOf(value as Graph, owner) } };
      case "functions":
        return {
          list: { func: (value as Graph[]).map((f) => ({ name: this.#nameOf(f, owner) })) },
        };
    }
  }

  #attrsOf(source: Node, owner: string): Record<string, Attr> {
    const { op, inputs, outputs, attrs: values } = source;
    const { info } = ops[op as OpName];
    const attrs = { ...impliedAttrs(info.outputs, outputs), ...impliedAttrs(info.inputs, inputs) };
    for (const def of info.attrs) {
      const attr = def.name in values && this.#attr(def, values[def.name], owner);
      if (attr) attrs[def.name] = attr;
    }
    if (values._gradient) {
      attrs[GRADIENT_OF] = { i: BigInt((values._gradient as Graph).parameters.length) };
    }
    // TensorFlow does not work out the shapes that a function or a callback gives.
    if (info.awaited) attrs._output_shapes = shapesAttr(outputs);
    if (/^(If|Case|While)$/.test(op)) attrs.output_shapes = shapesAttr(outputs);
    return attrs;
  }

  #transcribe(graph: Graph, name: string, owner: string): void {
    const namer = new Namer();
    const names = new Map<Node, string>();
    const parameters = [...graph.parameters, ...graph.captures];
    for (const { node } of parameters) names.set(node, namer.take(node.name.toLowerCase()));
    const parameterNodes = new Set(names.keys());

    const { results, targets } = graph;
    const needed = new Set([...results.map(({ node }) => node), ...targets]);
    for (const node of needed) {
      for (const input of node.inputs) needed.add(input.node);
      for (const earlier of node.controlInputs) needed.add(earlier);
    }
    const body = graph.nodes.filter((node) => needed.has(node) && !parameterNodes.has(node));
    for (const node of body) names.set(node, namer.take(node.name, true));

    const edgeTo = ({ node, outputIndex }: SymbolicTensor) => {
      if (parameterNodes.has(node)) return names.get(node)!;
      if (standInFor(node)) return `${names.get(node)}:output:${outputIndex}`;
      const { host } = node;
      if (host instanceof HostedKernel)
        return `${names.get(node)}:${hostedOutput(host, outputIndex)}`;
      const { outputs } = ops[node.op as OpName].info;
      const [arg, index] =
        outputs.length > 1 ? [outputs[outputIndex], 0] : [outputs[0], outputIndex];
      return `${names.get(node)}:${arg.name}:${index}`;
    };
    const nodes = body.flatMap((source): NodeInit | NodeInit[] => {
      const { op, inputs, controlInputs } = source;
      const controls = controlInputs.filter((node) => !parameterNodes.has(node));
      const after = [...new Set(controls.map((node) => `^${names.get(node)}`))];
      const [own, data] = [names.get(source)!, inputs.map(edgeTo)];
      if (source.host instanceof HostedKernel)
        return hostedNodes(source.host, new Draft(namer), own, data, after);
      const transcribed = () => node(own, op, [...data, ...after], this.#attrsOf(source, owner));
      const standIn = standInFor(source);
      if (standIn) {
        const draft = new Draft(namer);
        const edges = [...standIn(draft, data, after), ...after];
        const last = node(own, "IdentityN", edges, { T: typesAttr(source.outputs) });
        return [...draft.nodes, { ...last, original: { ...transcribed(), isOwn: true } }];
      }
      if (LOCAL_OPS.test(op)) {
        throw new DefunError(
          "Unimplemented",
          `save: ${owner} uses ${op} (${source.source}), and datasets and workers cannot be ` +
            "saved; pass it tensors",
        );
      }
      return { ...transcribed(), host: describeHost(source, owner) };
    });

    const outputs = results.map((result, i) => {
      // A loaded function ends in these already, and would grow with each save.
      if (result.node.op === "Identity" && results.indexOf(result) === i)
        return [namer.take("output"), result, edgeTo(result)] as const;
      const last = namer.take("Identity");
      nodes.push(node(last, "Identity", [edgeTo(result)], { T: typeAttr(result.dtype) }));
      return [namer.take("output"), result, `${last}:output:0`] as const;
    });
    this.add(name, {
      title: graph.name,
      inputs: parameters.map((parameter) => [names.get(parameter.node)!, parameter]),
      nodes,
      outputs,
      targets: targets.map((target) => names.get(target)!),
    });
  }
}
