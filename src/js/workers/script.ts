// What a worker runs. It is text, so that there is no file to serve and no bundler can change it.
import { REASON_BYTES, type WorkerLayout } from "../internal.js";

/** The one message that a worker gets. */
export interface WorkerData extends WorkerLayout {
  /** The name of a Web Lock to hold for as long as it lives. */
  lock?: string;
}

/** The messages that a worker sends. */
export type Status = "ready" | "ended";

/** The body of a script in which `port` is the channel to the thread that started it. */
export const SCRIPT = `
function serve({ module, memory, thread, tls, stackTop, startFlag, reason }) {
  const imports = { core: { memory }, table: new Proxy({}, { get: (_, slot) => table.get(Number(slot)) }) };
  function instantiate(binary, length, slots) {
    const emitted = new WebAssembly.Module(new Uint8Array(memory.buffer, binary >>> 0, length).slice());
    Object.values(new WebAssembly.Instance(emitted, imports).exports).forEach((routine, i) => {
      const slot = new Int32Array(memory.buffer, slots >>> 0)[i];
      if (slot >= table.length) table.grow(slot + 1 - table.length);
      table.set(slot, routine);
      instantiated.push(slot);
    });
  }
  const instantiated = [];
  const forget = () => instantiated.splice(0).forEach((slot) => table.set(slot, null));
  const unused = () => 0;
  const engine = { instantiate, forget, read: unused, install: unused, remove: unused };
  const env = { memory, emscripten_notify_memory_growth: unused, renewViews: unused, now: unused };
  const core = new WebAssembly.Instance(module, { env, engine }).exports;
  const table = core.__indirect_function_table;
  core._emscripten_stack_restore(stackTop);
  core.__wasm_init_tls(tls);
  port.postMessage("ready");
  Atomics.wait(new Int32Array(memory.buffer), startFlag >>> 2, 0);
  try {
    core.serve(thread);
  } catch (fault) {
    const text = new TextEncoder().encode(String(fault)).subarray(0, ${REASON_BYTES - 1});
    new Uint8Array(memory.buffer).set(text, reason);
    core._emscripten_stack_restore(stackTop);
    core.markDead(thread, reason);
  }
  port.postMessage("ended");
}
port.onmessage = ({ data }) => {
  if (!data.lock) return serve(data);
  // Being terminated rejects it too, with null.
  navigator.locks.request(data.lock, () => serve(data)).catch((error) => error && reportError(error));
};
`;
