// What the compiler asks of the WebAssembly engine; see src/core/compile/wasm/engine.h.
import type { Pointer } from "./exports.js";
import { tableBodies } from "./function-bodies.js";

// (func (param v128) (result v128) local.get 0, local.get 0, local.get 0, f32x4.relaxed_madd)
const MULTIPLY_ADD =
  "\0asm\x01\0\0\0\x01\x06\x01`\x01{\x01{\x03\x02\x01\0\n\r\x01\v\0 \0 \0 \0\xfd\x85\x02\v";

export const hasRelaxedSimd = (): boolean =>
  WebAssembly.validate(Uint8Array.from(MULTIPLY_ADD, (byte) => byte.charCodeAt(0)));

/** The `engine` imports of the core that is made of `core`. `tableOf` works once it has started. */
export function engineFor(
  core: Uint8Array,
  memory: WebAssembly.Memory,
  tableOf: () => WebAssembly.Table,
) {
  let bodies: Uint8Array[] | undefined;
  const vacant: number[] = [];
  const slotsAt = (at: Pointer, count: number) => new Int32Array(memory.buffer, at >>> 0, count);
  // An emitted module names each function that it calls by its slot in the core's table.
  const bySlot = new Proxy({}, { get: (_, slot: string) => tableOf().get(Number(slot)) });
  const imports = { core: { memory }, table: bySlot };

  return {
    read(slot: number, to: Pointer, room: number): number {
      const body = (bodies ??= tableBodies(core))[slot];
      if (body.length <= room) new Uint8Array(memory.buffer).set(body, to >>> 0);
      return body.length;
    },

    install(binary: Pointer, length: number, slots: Pointer): boolean {
      const table = tableOf();
      try {
        const module = new WebAssembly.Module(
          new Uint8Array(memory.buffer, binary >>> 0, length).slice(),
        );
        const { exports } = new WebAssembly.Instance(module, imports);
        const routines = Object.values(exports);
        const lacking = routines.length - vacant.length;
        const first = lacking > 0 ? table.grow(lacking) : 0;
        for (let i = 0; i < lacking; i++) vacant.push(first + i);
        const taken = vacant.splice(-routines.length);
        for (const [i, slot] of taken.entries()) table.set(slot, routines[i]);
        slotsAt(slots, taken.length).set(taken);
        return true;
      } catch {
        // A policy or a limit of the host: the executor carries on.
        return false;
      }
    },

    // Only a worker does these; see workers/script.ts.
    instantiate() {},
    forget() {},

    remove(slots: Pointer, count: number): void {
      for (const slot of slotsAt(slots, count)) {
        tableOf().set(slot, null);
        vacant.push(slot);
      }
    },
  };
}
