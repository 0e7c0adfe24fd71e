// The table of hosted ops. docs/ops.md lists them.
import { encodings } from "./encodings.js";
import type { HostedOp } from "./hosted-op.js";

export const hostedOps = new Map<string, HostedOp>(
  [encodings].flatMap((family) => Object.entries(family)),
);
