// Lookup tables, and vocabulary files as people save them.
import assert from "node:assert/strict";
import path from "node:path";
import { describe, it } from "node:test";
import * as df from "defun";
import { readVocabulary } from "../../dist/core.js";
import { expected } from "../reference/families.js";
import { assertRefused } from "../support/assertions.js";
import { scratch } from "../support/scratch.js";
import { int, MODES, plain } from "../support/tensors.js";

const keysOf = (text, options) => df.lookupTable({ text }, options).export().keys.toArray();

describe("a table", () => {
  for (const [how, wrap] of MODES) {
    it(`looks keys up in any shape, ${how}`, () => {
      const words = df.lookupTable(
        { keys: ["a", "b"], values: int([10, 20]) },
        { defaultValue: 0 },
      );
      const names = df.lookupTable({ keys: [10, 20], values: ["ten", "twenty"] });
      const f = wrap((table, keys) => [names.lookup(table.lookup(keys)), table.size()]);
      assert.deepEqual(plain(f(words, df.tensor([["b"], ["?"]]))), [[["twenty"], [""]], 2n]);
      const tokens = wrap((text) => df.sparse.toDense(words.lookup(df.strings.split(text))));
      assert.deepEqual(tokens(df.tensor(["b a", "a"])).toArray(), [
        [20, 10],
        [10, 0],
      ]);
    });
  }

  it("is an argument by identity, and a capture", () => {
    const [a, b] = ["x\ny", "y\nx"].map((text) => df.lookupTable({ text }));
    const f = df.fn((table) => table.lookup("y"));
    assert.deepEqual([plain([f(a), f(b), f(a)]), f.traceCount], [[1n, 0n, 1n], 2]);
    assert.ok(f.traces[0].captures.length === 1 && f.traces[0].captures[0] === a);
  });

  it("refuses what it cannot be made of, or asked", () => {
    assertRefused(() => df.lookupTable({ keys: ["a"], values: [1, 2] }), /one value for each key/);
    assertRefused(
      () => df.lookupTable({ text: "a", file: "b" }),
      /\{keys, values\}, \{text\} or \{file/,
    );
    assertRefused(
      () => df.lookupTable({ text: "a" }, { defaultValue: "none" }),
      /defaultValue: "none" does not fit int64/,
    );
    assertRefused(
      () => df.lookupTable({ text: "a" }).lookup(df.tensor(1)),
      /keys of the table are string, got float32/,
    );
  });
});

describe("a vocabulary", () => {
  const lines = "alpha\nbeta\ngamma";
  const crlf = lines.replaceAll("\n", "\r\n");
  const utf16 = () => Buffer.from(`\ufeff${crlf}\r\n`, "utf16le");
  const forms = {
    "with LF": lines,
    "with a last newline": `${lines}\n`,
    "with CRLF": crlf,
    "with CR": lines.replaceAll("\n", "\r"),
    "with blank lines at the end": `${crlf}\r\n\r\n\r\n`,
    "with a BOM": Buffer.from(`\ufeff${lines}`),
    "with a BOM in a string": `\ufeff${lines}`,
    "in UTF-16": utf16(),
    "in big-endian UTF-16": utf16().swap16(),
  };
  for (const [form, text] of Object.entries(forms)) {
    it(`${form} maps each line to its number`, () => {
      const table = df.lookupTable({ text });
      assert.deepEqual(plain([table.lookup(["alpha", "gamma", "delta"]), table.size()]), [
        [0n, 2n, -1n],
        3n,
      ]);
    });
  }

  it("keeps spaces in its keys", () => {
    assert.deepEqual(keysOf("a\n a\na \n \nnew york"), ["a", " a", "a ", " ", "new york"]);
  });

  it("is refused with line numbers for a blank line, a repeat or a broken encoding", () => {
    assertRefused(() => keysOf("a\n\nb"), /line 2/);
    assertRefused(() => keysOf("a\nb\na"), /lines 1 and 3 have the same key, "a"/);
    assertRefused(() => keysOf(Buffer.from("a\ncaf\xe9", "latin1")), /line 2.*UTF-8.*raw: true/);
    assertRefused(() => keysOf(""), /no entries/);
  });

  it("can have columns, a delimiter and a header", () => {
    const text = 'word,weight\n"a,b",0.5\nc,2\n';
    const columns = { keyColumn: 0, valueColumn: 1, delimiter: "," };
    const weights = df.lookupTable({ text }, { ...columns, skipLines: 1, valueDType: "float32" });
    assert.deepEqual(weights.lookup(["a,b", "c"]).toArray(), [0.5, 2]);
    assertRefused(() => df.lookupTable({ text }, columns), /line 1: .*skipLines/);
    assertRefused(() => keysOf("a\t1\nb", { keyColumn: 0 }), /line 2: expected 2 columns/);
    const inverse = df.lookupTable(
      { text: lines },
      { keyColumn: "lineNumber", valueColumn: "line", defaultValue: "?" },
    );
    assert.deepEqual(inverse.lookup([2, 3]).toArray(), ["gamma", "?"]);
  });

  describe("with decimal commas", () => {
    const csv = { keyColumn: 0, valueColumn: 1, delimiter: ",", valueDType: "float32" };
    const headed = { ...csv, skipLines: 1 };
    function warningsOf(t, text, options) {
      const warn = t.mock.method(console, "warn", () => {});
      const { keys, values } = df.lookupTable({ text }, options).export();
      warn.mock.restore();
      return [
        keys.toArray(),
        values.toArray(),
        ...warn.mock.calls.map((call) => call.arguments[0]),
      ];
    }

    it("is refused as a comma file, if its header shows another delimiter", () => {
      const semicolons = "word;weight\r\nthe;0,5\r\ncat;1,25\r\n";
      for (const text of [semicolons, Buffer.from(`\ufeff${semicolons}`, "utf16le")]) {
        assertRefused(() => keysOf(text, headed), /line 2 .* by ";" .* decimal commas/);
      }
      assertRefused(() => keysOf("weight\tword\n0,5\tthe", headed), /by "\\t"/);
      assertRefused(
        () => keysOf(semicolons, { ...headed, delimiter: ";" }),
        /line 2: cannot read "0,5" as float32; write numbers with no comma/,
      );
    });

    it("is read with a warning, if it may be a comma file after all", (t) => {
      const [keys, values, ...warnings] = warningsOf(t, "the;0,5\ncat;1,25", csv);
      assert.deepEqual([keys, values, warnings.length], [["the;0", "cat;1"], [5, 25], 1]);
      assert.match(warnings[0], /line 1 .* by ";" .*vocabulary\.test\.js:\d+/);
      const [, , warning] = warningsOf(t, "word,weight\nthe,0,5\ncat,1,25", headed);
      assert.match(warning, /line 2 on, there are more columns than the header's 2/);
    });

    it("is not suspected in a healthy comma file", (t) => {
      for (const [text, options, keys] of [
        ['"a;1",5\n"b;2",6', csv, ["a;1", "b;2"]],
        ["&amp;,5\n&lt;,6", csv, ["&amp;", "&lt;"]],
        ["a;1,5\nb2,6", csv, ["a;1", "b2"]],
        ["word,weight,count\na1,5,7\nb2,6,8", headed, ["a1", "b2"]],
        ["My weights\na1,5,7\nb2,6,8", headed, ["a1", "b2"]],
      ]) {
        assert.deepEqual(warningsOf(t, text, options), [keys, [5, 6]]);
      }
    });
  });

  it("is read from a file, which an error names", () => {
    const at = path.join.bind(null, scratch({ "good.txt": lines, "bad.txt": "a\na" }));
    assert.equal(
      df
        .lookupTable({ file: at("good.txt") })
        .lookup("gamma")
        .item(),
      2n,
    );
    assertRefused(() => df.lookupTable({ file: at("bad.txt") }), /bad\.txt: lines 1 and 2/);
    assertRefused(() => df.lookupTable({ file: at("none.txt") }), /none\.txt/, "NotFound");
  });

  it("may have a million lines", () => {
    const table = df.lookupTable({
      text: Array.from({ length: 1e6 }, (_, i) => `word${i}`).join("\n"),
    });
    assert.deepEqual(table.lookup(["word999999", "word1000000"]).toArray(), [999_999n, -1n]);
  });

  it("in TensorFlow's manner is read, or refused, as TensorFlow does", () => {
    for (const { hex, attrs, entries } of expected("tables", "assets")) {
      const {
        key_index: keyColumn,
        value_index: valueColumn,
        vocab_size: size,
        delimiter = "\t",
        offset,
      } = attrs;
      const table = new df.LookupTable("string", df.tensor(-1n));
      const format = { keyColumn, valueColumn, size, delimiter, offset, tensorflow: true };
      const read = () => readVocabulary(table.handle, Buffer.from(hex, "hex"), format, hex);
      if (!entries) {
        assert.throws(read, df.DefunError, hex);
        continue;
      }
      read();
      const { keys, values } = table.export();
      const pairs = keys
        .bytes()
        .map((key, i) => [Buffer.from(key).toString("hex"), Number(values.view()[i])]);
      assert.deepEqual(pairs, entries, hex);
    }
  });
});
