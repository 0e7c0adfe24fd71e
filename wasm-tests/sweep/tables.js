// Reads the expressions in tables/, which has a file for each of TensorFlow's namespaces.
//
//   tf.math.<sin|cos>(x)        A line is Python. It stands for each choice in <a|b>. The names
//                               that inputs.txt defines are its arguments.
//   v = tf.Variable(x); v + y   What comes before the last "; " runs once, outside the function.
//   @ f = layers.$; f(x)        A template for the lines after it, until a blank one.
//
// A line may use tf, np, keras, layers, raw (tf.raw_ops) and gradient(f, *xs), and import from the
// modules in this folder.
import fs from "node:fs";

const TABLES = new URL("tables/", import.meta.url);

const linesOf = (file) =>
  fs
    .readFileSync(file, "utf8")
    .split("\n")
    .filter((line) => !line.startsWith("#"));

/** `name = array` is an argument, and `name := expression` is shorthand. */
const DEFINITIONS = new Map(
  linesOf(new URL("inputs.txt", import.meta.url))
    .filter(Boolean)
    .map((line) => {
      const [, name, sign, source] = /^(\w+) (:?=) (.*)$/.exec(line);
      return [name, { source, isShorthand: sign === ":=" }];
    }),
);

/** Matches strings, so as to skip them, and names that are not attributes, keywords or targets. */
const TOKEN = /"[^"]*"|(?<![.\w])\w+\b(?! ?=[^=])/g;

const spelledOut = (text) =>
  text.replace(TOKEN, (name) => {
    const definition = DEFINITIONS.get(name);
    return definition?.isShorthand ? spelledOut(definition.source) : name;
  });

const inputsOf = (source) =>
  Object.fromEntries(
    source.match(TOKEN).flatMap((name) => {
      const definition = DEFINITIONS.get(name);
      return definition ? [[name, definition.source]] : [];
    }),
  );

function choicesOf(line) {
  const match = /<(?![ =])([^<>]*\|[^<>]*)>/.exec(line);
  if (!match) return [line];
  return match[1].split("|").flatMap((choice) => choicesOf(line.replace(match[0], () => choice)));
}

function textsIn(file) {
  let template = "$";
  return linesOf(file).flatMap((line) => {
    if (line && !line.startsWith("@ ")) return choicesOf(template.replaceAll("$", () => line));
    template = line.slice(2) || "$";
    return [];
  });
}

/** Each has its `namespace`, its `text` as written, its `source` in full, and its `inputs`. */
export const expressions = fs.readdirSync(TABLES).flatMap((file) =>
  [...new Set(textsIn(new URL(file, TABLES)))].map((text) => {
    const source = spelledOut(text);
    return { namespace: file.replace(/\.txt$/, ""), text, source, inputs: inputsOf(source) };
  }),
);
