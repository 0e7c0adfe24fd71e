// The table of hosted ops. docs/ops.md lists them.
import { opTable } from "../op-table.js";
import { beamSearch } from "./beam-search.js";
import { csv } from "./csv.js";
import { distortedBoxes } from "./distorted-boxes.js";
import { drawing } from "./drawing.js";
import { editDistance } from "./edit-distance.js";
import { encodings } from "./encodings.js";
import { examples } from "./examples.js";
import type { HostedOp } from "./hosted-op.js";
import { images } from "./images.js";
import { isotonic } from "./isotonic.js";
import { joins } from "./joins.js";
import { regex } from "./regex.js";
import { serialized } from "./serialized.js";
import { sets } from "./sets.js";
import { sounds } from "./sounds.js";
import { unicode } from "./unicode.js";

export const hostedOps = opTable<HostedOp>([
  beamSearch,
  csv,
  distortedBoxes,
  drawing,
  editDistance,
  encodings,
  examples,
  images,
  isotonic,
  joins,
  regex,
  serialized,
  sets,
  sounds,
  unicode,
]);
