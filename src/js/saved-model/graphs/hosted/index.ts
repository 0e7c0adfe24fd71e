// The table of hosted ops. docs/ops.md lists them.
import { csv } from "./csv.js";
import { encodings } from "./encodings.js";
import { examples } from "./examples.js";
import type { HostedOp } from "./hosted-op.js";
import { joins } from "./joins.js";
import { regex } from "./regex.js";
import { serialized } from "./serialized.js";
import { sets } from "./sets.js";
import { unicode } from "./unicode.js";

export const hostedOps = new Map<string, HostedOp>(
  [csv, encodings, examples, joins, regex, serialized, sets, unicode].flatMap((family) =>
    Object.entries(family),
  ),
);
