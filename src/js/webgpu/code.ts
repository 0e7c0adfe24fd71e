// The code of a region, as pipelines and bind groups.
import type { CodeDescription, DispatchDescription } from "./module.js";
import type { Timestamps } from "./profile.js";

interface Pipeline {
  readonly pipeline: GPUComputePipeline;
  readonly layout: GPUBindGroupLayout;
}

// Each `fit` traces its step anew, and a function may come back to shapes whose code it has dropped.
const MOST_IDLE_PIPELINES = 512;

/** One pipeline for each shader, for as long as any code has it and a while after. */
export class Pipelines {
  readonly #entries = new Map<string, { made: Promise<Pipeline>; users: number }>();
  /** Those with no users, the oldest first. */
  readonly #idle = new Set<string>();

  constructor(readonly device: GPUDevice) {}

  async #make(code: string): Promise<Pipeline> {
    const { device } = this;
    device.pushErrorScope("validation");
    const module = device.createShaderModule({ code });
    const refusal = await device.popErrorScope();
    if (refusal) throw new Error(refusal.message);
    const pipeline = await device.createComputePipelineAsync({
      layout: "auto",
      compute: { module, entryPoint: "main" },
    });
    return { pipeline, layout: pipeline.getBindGroupLayout(0) };
  }

  acquire(wgsl: string): Promise<Pipeline> {
    let entry = this.#entries.get(wgsl);
    if (!entry) this.#entries.set(wgsl, (entry = { made: this.#make(wgsl), users: 0 }));
    entry.users++;
    this.#idle.delete(wgsl);
    return entry.made;
  }

  /** Unless it `mayBeKept`, the next user makes it again. */
  release(wgsl: string, mayBeKept: boolean): void {
    if (--this.#entries.get(wgsl)!.users > 0) return;
    if (mayBeKept) this.#idle.add(wgsl);
    else this.#entries.delete(wgsl);
    for (const oldest of this.#idle) {
      if (this.#idle.size <= MOST_IDLE_PIPELINES) break;
      this.#idle.delete(oldest);
      this.#entries.delete(oldest);
    }
  }
}

// A variable that each call assigns goes back and forth between two buffers.
const REMEMBERED = 4;

function remember<T>(list: T[], item: T): void {
  if (list.unshift(item) > REMEMBERED) list.pop();
}

class Dispatch {
  readonly #groups: { buffers: GPUBuffer[]; group: GPUBindGroup }[] = [];

  constructor(
    readonly description: DispatchDescription,
    readonly made: Pipeline,
  ) {}

  #groupFor(device: GPUDevice, all: readonly GPUBuffer[]): GPUBindGroup {
    const { bindings } = this.description;
    for (const { buffers, group } of this.#groups) {
      if (bindings.every(({ buffer }, i) => all[buffer] === buffers[i])) return group;
    }
    const buffers = bindings.map(({ buffer }) => all[buffer]);
    const entries = bindings.map(({ offset, size }, binding) => ({
      binding,
      resource: { buffer: buffers[binding], offset, size },
    }));
    const group = device.createBindGroup({ layout: this.made.layout, entries });
    remember(this.#groups, { buffers, group });
    return group;
  }

  encode(device: GPUDevice, pass: GPUComputePassEncoder, buffers: readonly GPUBuffer[]): void {
    const { grid } = this.description;
    pass.setPipeline(this.made.pipeline);
    pass.setBindGroup(0, this.#groupFor(device, buffers));
    pass.dispatchWorkgroups(grid[0], grid[1]);
  }
}

export class Code {
  /** Resolves once it can be encoded. */
  readonly ready: Promise<void>;
  #dispatches: readonly Dispatch[] = [];
  /** By number, the buffers that it last had. */
  readonly #recent: GPUBuffer[][] = [];

  constructor(
    readonly description: CodeDescription,
    readonly pipelines: Pipelines,
  ) {
    const loading = description.dispatches.map(
      async (dispatch) => new Dispatch(dispatch, await pipelines.acquire(dispatch.wgsl)),
    );
    this.ready = Promise.all(loading).then((dispatches) => {
      this.#dispatches = dispatches;
    });
  }

  encode(encoder: GPUCommandEncoder, buffers: readonly GPUBuffer[], timestamps?: Timestamps): void {
    const { device } = this.pipelines;
    let pass: GPUComputePassEncoder | undefined;
    for (const [i, dispatch] of this.#dispatches.entries()) {
      if (timestamps) pass?.end();
      if (timestamps || !pass) pass = encoder.beginComputePass(timestamps?.passFor(i));
      dispatch.encode(device, pass, buffers);
    }
    pass?.end();
    timestamps?.resolve(encoder);
    for (const [i, buffer] of buffers.entries()) {
      if (!this.recent(i).includes(buffer)) remember(this.#recent[i], buffer);
    }
  }

  recent(buffer: number): readonly GPUBuffer[] {
    return (this.#recent[buffer] ??= []);
  }

  dispose(): void {
    const hasLoaded = this.#dispatches.length > 0;
    for (const { wgsl } of this.description.dispatches) this.pipelines.release(wgsl, hasLoaded);
  }
}
