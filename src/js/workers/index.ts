// Threads: workers as devices, and kernels that are split across them.
import { threads } from "../internal.js";

export { allReduce, type Reduction, remoteCall, workerId } from "./devices.js";
export { type Pool, type PoolOptions, startWorkers } from "./pool.js";
export { type PerReplica, perReplica, replicate } from "./replicate.js";

threads.askForSharing();
