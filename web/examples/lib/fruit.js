// A made-up table of fruit, whose kinds overlap, so that no model gets all of them right.
import * as df from "defun";

const ROWS = 600;

// A kind's usual width and height in centimetres, its sugar in percent, and its colours.
const KINDS = [
  { kind: "apple", usual: [7.6, 7.0, 11], colours: ["red", "red", "green", "yellow"] },
  { kind: "pear", usual: [6.6, 8.8, 10], colours: ["green", "green", "yellow"] },
  { kind: "peach", usual: [7.0, 6.6, 8.5], colours: ["red", "yellow"] },
  { kind: "plum", usual: [5.2, 5.6, 10], colours: ["red", "purple", "purple", "yellow"] },
];

/** The text of a CSV file, sorted by kind, which is the same at each call. */
export function fruitCsv() {
  const noise = df.random.normal([ROWS * 3], { seed: 1 }).data();
  const lines = Array.from({ length: ROWS }, (_, row) => {
    const { kind, usual, colours } = KINDS[Math.floor((row / ROWS) * KINDS.length)];
    const sizes = usual.map((size, i) => (size * (1 + 0.1 * noise[3 * row + i])).toFixed(1));
    return [...sizes, colours[row % colours.length], kind].join();
  });
  return ["width,height,sugar,colour,kind", ...lines].join("\n");
}
