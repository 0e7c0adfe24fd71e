// Strings are tensors too, so the whole way from text to a score is one
// graph. The table is captured, as a variable is.
import * as df from "defun";
import { table } from "./lib/display.js";

// Each line maps to its number. In Node, { file: path } reads it from disk.
const words = ["<none>", "good", "great", "bad", "dull", "not"];
const vocabulary = df.lookupTable(
  { text: words.join("\n") },
  { defaultValue: 0, name: "vocabulary" },
);
const sentiment = df.tensor([0, 1, 2, -1, -2, -2]);

const read = df.fn(
  function read(sentences) {
    const tokens = df.strings.split(df.strings.lower(sentences)); // sparse
    const ids = vocabulary.lookup(df.sparse.toDense(tokens));
    return { ids, scores: sentiment.gather(ids).sum(1) };
  },
  { inputSignature: [df.spec([null], "string")] },
);

const reviews = ["A GREAT film", "not good", "Dull plot and bad acting"];
const { ids, scores } = read(reviews);
table(
  "Reviews",
  reviews.map((review, i) => ({
    review,
    ids: ids.toArray()[i].join(" "),
    score: scores.toArray()[i],
  })),
);
console.log("good good:", read(["good good"]).scores.item());
console.log("traces:", read.traceCount);
