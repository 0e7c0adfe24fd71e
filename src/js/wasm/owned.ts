// References to the core's objects.
import type { Pointer } from "./exports.js";
import { checked, core } from "./runtime.js";

const finalizer = new FinalizationRegistry<Pointer>((pointer) => core.release(pointer));

/** One reference, which is given up by `release` or when this is collected. */
export class Owned {
  /** 0 once it is released. */
  pointer: Pointer;

  /** Takes the caller's reference. For NULL, throws the core's last error. */
  constructor(pointer: Pointer) {
    this.pointer = checked(pointer);
    finalizer.register(this, pointer, this);
  }

  release(): void {
    const { pointer } = this;
    if (!pointer) return;
    finalizer.unregister(this);
    this.pointer = 0;
    core.release(pointer);
  }
}
