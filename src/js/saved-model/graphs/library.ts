// The functions of a model. Each becomes a graph of the core when it is first needed, through the
// same builder and checks as a traced one.
import {
  DefunError,
  Graph,
  initScope,
  type Spec,
  type Tensor,
  type Variable,
  variable,
} from "../../index.js";
import {
  addParameter,
  closeRecursion,
  declareResults,
  finish,
  groupRecursion,
  inScope,
  isHandle,
  precondition,
  type Shaped,
  specOf,
  specText,
  withSource,
} from "../../internal.js";
import { typeNumber } from "../format/dtypes.js";
import { checkLimit, damaged, LIMITS, parsing } from "../format/limits.js";
import type { Message } from "../format/protobuf.js";
import { specIn } from "../format/tensors.js";
import { Captures } from "./captures.js";
import { calleesOf, type Definition, functionDefinition, type NodeDef } from "./definition.js";
import type { CellState } from "./flow/arrays.js";
import { Evaluator } from "./flow/evaluator.js";
import { structure } from "./flow/frames.js";
import { nodesIn, Unstructured } from "./flow/steps.js";
import { Values } from "./flow/values.js";
import { type CapturedTensor, withGradient } from "./gradients.js";
import { type Functions, ImportedNode, type ModelContext, type Outputs } from "./imported-node.js";
import { lower, unsupportedIn } from "./lowering.js";
import { NodeNames } from "./naming.js";
import { call } from "./rewrites/control.js";

export class Library implements Functions {
  readonly #functions: Map<string, Message<"FunctionDef">>;
  readonly #captures: Captures;
  /** By the function's name and the specs of its parameters. */
  readonly #graphs = new Map<string, Graph>();
  readonly #counters: Variable[] = [];
  /** The graphs started by the current `building`, and whether any of them is recursive. */
  #started: Graph[] = [];
  #recurses = false;
  #depth = 0;
  #nodeCount = 0;
  #disposed = false;

  constructor(
    functions: readonly Message<"FunctionDef">[],
    readonly model: ModelContext,
  ) {
    this.#functions = new Map(functions.map((def) => [def.signature?.name ?? "", def]));
    this.#captures = new Captures(this.#functions, model);
  }

  #function(name: string): Message<"FunctionDef"> {
    const def = this.#functions.get(name);
    if (def?.signature) return def;
    throw damaged(this.model.file, `it lacks the function ${JSON.stringify(name)}`);
  }

  definition(name: string): Definition {
    const def = this.#function(name);
    return functionDefinition(def, () => this.#captures.ordered(name, def.nodes));
  }

  /** The shape that a function was traced for, for each parameter where the file has it. */
  declaredShapes(name: string): (Message<"Shape"> | undefined)[] {
    const { signature, attrs, argAttrs } = this.#function(name);
    const own = new Map(argAttrs.map(({ index, value }) => [index, value?.attrs]));
    return signature!.inputs.map(
      (_, i) =>
        own.get(i)?.get("_output_shapes")?.list?.shape[0] ??
        attrs.get("_input_shapes")?.list?.shape[i],
    );
  }

  /** The specs to build a function for, when it is given `inputs`. */
  parameterSpecs(name: string, inputs: readonly Shaped[]): Spec[] {
    const shapes = this.declaredShapes(name);
    return inputs.map((input, i) =>
      isHandle(input.code) || !shapes[i]
        ? specOf(input)
        : specIn(typeNumber(input.dtype), shapes[i]),
    );
  }

  /** The nodes that may run. If their control flow has no structure, that is noted instead. */
  #nodesOf(definition: Definition, unsupported: Set<string>): NodeDef[] {
    try {
      return nodesIn(parsing(this.model.file, () => structure(definition)).steps);
    } catch (error) {
      if (!(error instanceof Unstructured)) throw error;
      unsupported.add(error.what);
      return [];
    }
  }

  /** The unsupported ops and dtypes in a definition and in the functions that it calls. */
  unsupported(root: Definition): string[] {
    const unsupported = new Set<string>();
    const reached = new Set<Definition | string>([root]);
    for (const item of reached) {
      const definition = typeof item === "string" ? this.definition(item) : item;
      for (const node of this.#nodesOf(definition, unsupported)) {
        const missing = this.#functions.has(node.op)
          ? void reached.add(node.op)
          : unsupportedIn(node);
        if (missing) unsupported.add(missing);
        else for (const callee of calleesOf(node)) reached.add(callee);
      }
    }
    return [...unsupported].sort();
  }

  #lower(def: NodeDef, inputs: Tensor[], cell: CellState | undefined): Outputs {
    checkLimit(
      `a function in ${this.model.file}`,
      ++this.#nodeCount,
      LIMITS.nodes,
      "nodes or more",
    );
    const node = new ImportedNode(def, this, cell);
    if (!this.#functions.has(def.op))
      return withSource(`node ${def.name}`, () => lower(node, inputs));
    // TensorFlow 1 calls a function by using it as an op.
    const results = call(node, def.op, inputs);
    const { outputs } = this.#function(def.op).signature!;
    return Object.fromEntries(outputs.map(({ name }, i) => [name, results[i]]));
  }

  /**
   * Applies the ops of a definition to `inputs`, eagerly or in the graph that is being built. `values`
   * is left with what each node gives.
   */
  inline(definition: Definition, inputs: readonly Tensor[], values = new Values()): Tensor[] {
    const { file } = this.model;
    const { name, parameters } = definition;
    checkLimit(file, this.#depth + 1, LIMITS.nesting, "or more functions within each other");
    if (inputs.length !== parameters.length) {
      throw damaged(file, `${name} takes ${parameters.length} tensors, and gets ${inputs.length}`);
    }
    for (const [i, edge] of parameters.entries()) values.feed(edge, inputs[i]);

    if (this.#depth++ === 0) this.#nodeCount = 0;
    let location = name;
    const find = (captured: CapturedTensor) => {
      const edge = this.#captures.edge(captured, definition.key ?? "");
      return edge === undefined ? undefined : values.find(edge);
    };
    try {
      return parsing(file, () => {
        const block = structure(definition);
        const names = new NodeNames(nodesIn(block.steps), definition.nodes);
        const evaluator = new Evaluator((def, inputs, cell) => {
          location = `node ${def.name} (${def.op}) of ${name}`;
          const outputs = names.keep(def, () => this.#lower(def, inputs, cell));
          return withGradient(this, def, inputs, outputs, find);
        }, names.keepMerged.bind(names));
        return evaluator.block(block, values);
      });
    } catch (error) {
      if (!(error instanceof DefunError) || error.message.endsWith(` in ${file}`)) throw error;
      throw new DefunError(error.code, `${error.message}\n  at ${location} in ${file}`);
    } finally {
      this.#depth--;
    }
  }

  #fill(graph: Graph, specs: readonly Spec[], names: readonly string[], body: Body): void {
    this.#started.push(graph);
    initScope(() =>
      inScope(graph, "function", () => {
        finish(body(specs.map((spec, i) => addParameter(spec, names[i]))));
      }),
    );
  }

  /**
   * The graph of a function, which the library owns. Given `results`, it may be one that is still
   * being built: the function calls itself.
   */
  graph(name: string, specs: readonly Spec[], results?: () => Spec[]): Graph {
    const key = `${specs.map(specText).join(" ")} ${name}`;
    const known = this.#graphs.get(key);
    if (known && known.level < 0) return known;
    if (known && results) {
      this.#recurses = true;
      declareResults(known, results());
      return known;
    }
    const definition = this.definition(name);
    const graph = Graph.newFunction(definition.name);
    // A branch reached from within itself is built a second time. The copy is stored only to be
    // freed.
    this.#graphs.set(known ? `copy ${this.#graphs.size}` : key, graph);
    const counters = this.#counters.length;
    this.#fill(graph, specs, definition.parameters, (inputs) => this.inline(definition, inputs));
    // TensorFlow inlines calls, so each has counters of its own, and the graph cannot be shared.
    if (!known && this.#counters.length > counters) {
      this.#graphs.set(`seeded ${this.#counters.length} ${key}`, graph).delete(key);
    }
    return graph;
  }

  /** The state of a random op that has a seed, which the library owns. */
  counter(start: readonly bigint[]): Variable {
    const made = initScope(() =>
      variable([...start], { name: "random_counter", trainable: false }),
    );
    this.#counters.push(made);
    return made;
  }

  /** Calls `callback`, which uses `inline` or `graph`. If it fails, what it has built is freed. */
  building<T>(callback: () => T): T {
    if (this.#disposed) throw precondition("the model was used after it was disposed");
    this.#started = [];
    this.#recurses = false;
    const counters = this.#counters.length;
    try {
      const result = callback();
      if (this.#recurses) for (const graph of this.#started) closeRecursion(graph);
      return result;
    } catch (error) {
      if (this.#recurses) for (const graph of this.#started) groupRecursion(graph);
      for (const [key, graph] of this.#graphs)
        if (this.#started.includes(graph)) this.#graphs.delete(key);
      for (const graph of this.#started) graph.release();
      for (const counter of this.#counters.splice(counters)) counter.dispose();
      throw error;
    }
  }

  /** A new function of `specs`, which the caller owns. */
  build(name: string, specs: readonly Spec[], names: readonly string[], body: Body): Graph {
    return this.building(() => {
      const graph = Graph.newFunction(name);
      this.#fill(graph, specs, names, body);
      return graph;
    });
  }

  dispose(): void {
    this.#disposed = true;
    for (const graph of this.#graphs.values()) graph.release();
    this.#graphs.clear();
    for (const counter of this.#counters.splice(0)) counter.dispose();
  }
}

type Body = (parameters: Tensor[]) => readonly Tensor[];
