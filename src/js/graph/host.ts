// What a graph knows of the callback of a host op. The graphs that use one keep it alive.
import type { Tensor } from "../values/tensor.js";
import type { Pointer } from "../wasm/exports.js";
import { marshalString } from "../wasm/marshal.js";
import { checked, core } from "../wasm/runtime.js";

// The core's `DF_PRINTER_ID`.
const PRINTER_ID = 1;
let lastId = PRINTER_ID;

export const newHostId = (): number => ++lastId;

export abstract class Host {
  /** Whether it is the kernel of TensorFlow's op `name`, which its node is then shown as. */
  readonly isKernel: boolean = false;

  constructor(
    /** What the core knows the callback by. Its gradients have the same. */
    readonly id: number,
    /** 0 for a user's callback, 1 for its gradient, and so on. */
    readonly order: number,
    readonly name: string | undefined,
  ) {}

  /** What events and messages call it. */
  abstract get title(): string;

  get label(): string {
    return `host ${this.title}`.trim();
  }

  abstract get isDifferentiable(): boolean;

  /** The callback of the host op that is the gradient of this one. */
  abstract get gradient(): Host;

  abstract call(inputs: readonly Tensor[]): unknown;

  /** What the callback returned, as tensors of the declared specs. */
  abstract results(returned: unknown): Tensor[];

  marshal(): Pointer {
    const name = marshalString(this.name ?? "");
    return checked(
      core.marshalHost(this.id, this.order, name, this.isDifferentiable, this.isKernel),
    );
  }
}

class Printer extends Host {
  readonly title = "print";
  readonly isDifferentiable = false;

  get gradient(): Host {
    return this;
  }

  call([line]: readonly Tensor[]): void {
    console.log(line.item());
  }

  results(): Tensor[] {
    return [];
  }
}

/** What the print op asks for. */
export const printer: Host = new Printer(PRINTER_ID, 0, "print");
