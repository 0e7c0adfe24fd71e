// Threads as browsers, Node, Bun and Deno have them.
import { SCRIPT, type Status, type WorkerData } from "./script.js";

/** This place allows no threads, so the program goes on without. The message completes "because". */
export class NoThreads extends Error {}

export interface Listener {
  status(status: Status): void;
  /** It has failed or exited. This may also follow an orderly end. */
  exited(reason: string | NoThreads): void;
}

export interface Thread {
  /** Sets whether it keeps the process alive, as it does at first. */
  keepAlive(keeps: boolean): void;
  terminate(): void;
}

export interface Platform {
  readonly cores: number;
  /** False for a browser's main thread. */
  readonly maySleep: boolean;
  spawn(data: WorkerData, listener: Listener): Thread;
}

/** Trusted Types and Node's permissions, for example, refuse a worker as it is made. */
function create<T>(construct: () => T): T {
  try {
    return construct();
  } catch (error) {
    throw new NoThreads(`a worker cannot be made here (${error})`);
  }
}

/** Why a browser would not run a worker's script, which it does not say. */
const refusal = () =>
  globalThis.origin === "null"
    ? new NoThreads("a sandboxed iframe needs allow-same-origin to start workers")
    : "its script was refused; a Content-Security-Policy needs worker-src blob:";

function webPlatform(): Platform {
  return {
    cores: navigator.hardwareConcurrency || 2,
    maySleep: typeof document === "undefined",
    spawn(data, listener) {
      const blob = new Blob(["const port = self;", SCRIPT], { type: "text/javascript" });
      const url = URL.createObjectURL(blob);
      const name = `defun cpu:${data.thread}`;
      const worker = create(() => new Worker(url, { type: "module", name }));
      // A browser does not tell of the end of a worker, but it does free the worker's locks.
      const lock = navigator.locks && `defun ${crypto.randomUUID()}`;
      worker.onmessage = ({ data: status }) => {
        listener.status(status);
        if (lock && status === "ready")
          navigator.locks.request(lock, () => listener.exited("it was terminated"));
      };
      worker.onerror = (event) => {
        event.preventDefault();
        listener.exited(event.message ?? refusal());
      };
      worker.postMessage({ ...data, lock });
      return {
        keepAlive() {},
        terminate() {
          worker.terminate();
          URL.revokeObjectURL(url);
        },
      };
    },
  };
}

interface NodeWorker {
  on(event: string, listener: (value: never) => void): void;
  postMessage(message: unknown): void;
  ref(): void;
  unref(): void;
  terminate(): void;
}

// The name is a variable, so that a bundler for browsers leaves it alone.
const builtIn = (name: string) => import(/* webpackIgnore: true */ /* @vite-ignore */ name);

async function nodePlatform(): Promise<Platform> {
  const threads = "node:worker_threads";
  const [{ Worker }, os] = await Promise.all([threads, "node:os"].map(builtIn));
  const source = `import { parentPort as port } from "${threads}";${SCRIPT}`;
  const url = new URL(`data:text/javascript,${encodeURIComponent(source)}`);
  return {
    cores: os.availableParallelism(),
    maySleep: true,
    spawn(data, listener) {
      // The program's own flags, such as its loaders, are of no use to it.
      const worker: NodeWorker = create(() => new Worker(url, { execArgv: [] }));
      worker.on("message", listener.status);
      worker.on("error", (error) => listener.exited(String(error)));
      worker.on("exit", () => listener.exited("it was terminated"));
      worker.postMessage(data);
      return {
        keepAlive: (keeps) => (keeps ? worker.ref() : worker.unref()),
        terminate: () => worker.terminate(),
      };
    },
  };
}

/** Throws `NoThreads` where there are no workers of either kind. */
export async function findPlatform(): Promise<Platform> {
  // Bun and Deno have Web Workers too, but an idle one would keep the process alive.
  const isServer = "Bun" in globalThis || "Deno" in globalThis;
  if (typeof Worker === "function" && !isServer) return webPlatform();
  return nodePlatform().catch(() => {
    throw new NoThreads("workers cannot be started from here, as from a service worker");
  });
}
