// CSV files as people save them, and the way from their rows to `fit`.
import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import os from "node:os";
import path from "node:path";
import { describe, it } from "node:test";
import { Dataset } from "defun/data";
import * as nn from "defun/nn";
import fc from "fast-check";

const columns = { name: "string", "body mass": "float32", age: "int32" };
const CLEAN = 'name,body mass,age\nZoë,1.5,3\n"Smith, ""Al""",-0.25,40\n';
const ROWS = [
  { name: "Zoë", "body mass": 1.5, age: 3 },
  { name: 'Smith, "Al"', "body mass": -0.25, age: 40 },
];

const plain = (row) => Object.fromEntries(Object.entries(row).map(([name, x]) => [name, x.item()]));
const rowsOf = async (source, options) => [...(await Dataset.fromCsv(source, options))].map(plain);
const read = (text, options) => rowsOf({ text }, options);
const valuesOf = async (text, options) => (await read(text, options)).flatMap(Object.values);

describe("Dataset.fromCsv", () => {
  it("gives the same rows for each way of saving them", async () => {
    for (const [text, options] of [
      [CLEAN],
      [`\ufeff${CLEAN}`],
      [new TextEncoder().encode(`\ufeff${CLEAN}`)],
      [Buffer.from(CLEAN, "latin1"), { encoding: "windows-1252" }],
      [CLEAN.replaceAll("\n", "\r\n")],
      [CLEAN.replaceAll("\n", "\r")],
      [CLEAN.replace("\n", "\r\n").trimEnd()],
      [`\n${CLEAN.replaceAll("\n", "\n\n,,\n \n")}`],
      [CLEAN.replaceAll("\n", ",\n")],
      [CLEAN.replace(/(\d)\n/g, "$1,\n")],
      ['"name","body mass","age"\n"Zoë","1,5","3"\n"Smith, ""Al""","-0,25","40"'],
      ['name;body mass;age\nZoë;1,5;3\n"Smith, ""Al""";-0,25;40'],
      ['name\tbody mass\tage\nZoë\t 1.5 \t3.0\nSmith, "Al"\t-2.5E-01\t+40'],
      [CLEAN.replace("name,body mass,age", " NAME , Body_Mass,Age ")],
      ['age,note,body mass,name\n3,"two\nlines",1.5,Zoë\n40,,-.25,"Smith, ""Al"""'],
      ['age, body mass, name\n3, 1.5, Zoë \n40, -0.25,"Smith, ""Al"""'],
      [`"Our patients\n\n${CLEAN}`, { skipLines: 2 }],
      [CLEAN.replace(/.*\n/, ""), { header: false }],
      [Buffer.from(`\ufeff${CLEAN}`, "utf16le"), { encoding: "utf-16" }],
      ['sep=;\r\nname;body mass;age\nZoë;1,5;3\n"Smith, ""Al""";-0,25;40'],
      ['name, body mass, age\nZoë, 1.5, 3\n"Smith, ""Al""", -0.25, 40', { delimiter: ", " }],
    ]) {
      assert.deepEqual(await read(text, { columns, ...options }), ROWS, String(text));
    }
  });

  it("gives back any strings and numbers that were written in quotes", async () => {
    const word = fc.string({ unit: fc.constantFrom(...'a,;"\t\n é') }).map((text) => `${text}.`);
    const table = fc.array(fc.tuple(word, fc.double({ noNaN: true, noDefaultInfinity: true })));
    const property = fc.asyncProperty(
      table,
      fc.constantFrom(...",;\t"),
      async (rows, delimiter) => {
        const lines = [["s", "n"], ...rows].map((row) =>
          row.map((cell) => `"${String(cell).replaceAll('"', '""')}"`).join(delimiter),
        );
        const options = { columns: { s: "string", n: "float64" }, decimal: "." };
        const wanted = rows.flatMap(([text, number]) => [text, number + 0]);
        assert.deepEqual(await valuesOf(lines.join("\r\n"), options), wanted);
      },
    );
    await fc.assert(property, { seed: 1, numRuns: 40 });
  });

  it("finds the columns and their dtypes, if it is not told them", async () => {
    const rows = await Dataset.fromCsv({ text: ", size ,kind,\n0,1.5,a,\n1,2,7,\n2,3,b," });
    assert.equal(String(rows), "Dataset {size: float32[], kind: string[]}");
    assert.deepEqual(await read("__proto__\n1"), [JSON.parse('{"__proto__": 1}')]);
  });

  it("rounds no id or date, and drops no leading zero, where it finds the dtypes", async () => {
    const text =
      "zip,month,day,id,n\n01234,01.2024,20240101,100000001,1\n10115,11.2024,20240103,7,2";
    assert.deepEqual((await read(text))[0], {
      zip: "01234",
      month: "01.2024",
      day: 20240101,
      id: 100000001,
      n: 1,
    });
    await assert.rejects(read("id\n9007199254740993"), /line 2, column "id": .* "int64"/);
    await assert.rejects(read(`zip\n${"10115\n".repeat(1000)}01234`), /line 1002, .* first 0/);
  });

  it("takes names that are numbers when told, and defaults by a name in another case", async () => {
    assert.deepEqual(await read("country,2020,2021\nDE,2,3", { header: true }), [
      { country: "DE", 2020: 2, 2021: 3 },
    ]);
    assert.deepEqual(await valuesOf("Age,b,Note\n,2,", { defaults: { age: 7, note: "" } }), [
      7,
      2,
      "",
    ]);
  });

  it("reads windows-1252 whole, and refuses what a wrong encoding makes", async () => {
    const signs = Buffer.from("a\n\x80\x96\x92", "latin1");
    assert.deepEqual(await valuesOf(signs, { encoding: "windows-1252" }), ["€–’"]);
    const wide = (text) => Buffer.from(text, "utf16le");
    for (const [bytes, encoding] of [
      [wide("\ufeffa\n1")],
      [wide("a\n1")],
      [wide("\ufeffa\n1"), "windows-1252"],
      [wide("\ufeffa\n1").swap16(), "utf-16"],
      [Buffer.from("\ufeffa\n1"), "windows-1252"],
      [Buffer.from("a\n1\n"), "utf-16"],
    ]) {
      await assert.rejects(read(bytes, { encoding }), /encoding/);
    }
  });

  it("reads each dtype exactly, with defaults for what is missing", async () => {
    const options = {
      columns: { id: "int64", ok: "bool", level: "uint8", note: "string" },
      defaults: { id: -1, ok: true, level: 0, note: "" },
      missing: ["NA"],
    };
    const values = await valuesOf(
      'id,ok,level,note\n9007199254740993,FALSE,255," x"\nNA,,NA,',
      options,
    );
    assert.deepEqual(values, [9007199254740993n, false, 255, " x", -1n, true, 0, ""]);
  });

  it("takes no column of a spreadsheet's errors for strings", async () => {
    for (const error of "#NV #N/D #Н/Д #¡VALOR! #ДЕЛ/0! #HIÁNYZIK #YOK #### Err:502".split(" ")) {
      const text = `a;b\n1;${error}\n2;${error}\n3;45`;
      await assert.rejects(read(text), /line 2, column "b": .* is not a number/);
      const values = await valuesOf(text, { missing: [error], defaults: { b: 0 } });
      assert.deepEqual(values, [1, 0, 2, 0, 3, 45]);
    }
    assert.deepEqual(await valuesOf("a\n#FFAA00\n#ABCDEF"), ["#FFAA00", "#ABCDEF"]);
  });

  it("keeps a row of empty cells if each column has a default, but no blank line", async () => {
    const defaults = { a: 0, b: "?" };
    const text = "\n;\na;b\n1;x\n;\n\n \n3;y\n";
    assert.deepEqual(await valuesOf(text, { defaults }), [1, "x", 0, "?", 3, "y"]);
    assert.deepEqual(await valuesOf(text, { defaults: { a: 0 } }), [1, "x", 3, "y"]);
    assert.deepEqual(await valuesOf('a\n1\n""\n\n3\n', { defaults }), [1, 0, 3]);
    const bare = { columns: { a: "int32", b: "string" }, header: false, defaults };
    assert.deepEqual(await valuesOf(",\n3,y", bare), [0, "?", 3, "y"]);
  });

  it("reads every column after the cures that its errors give", async () => {
    const text = "ticket;price\n123;349.000,00\u00a0€\nA/5 4;1,50 €\n456;2 €";
    await assert.rejects(read(text), /give \{text: text.replaceAll\("€", ""\)\}/);
    const plain = text.replaceAll("€", "");
    await assert.rejects(read(plain), /give dtypes: \{"ticket": "string"\}/);
    const values = await valuesOf(plain, { dtypes: { ticket: "string" } });
    assert.deepEqual(values, ["123", 349000, "A/5 4", 1.5, "456", 2]);
  });

  it("reads 1,234 and 1.234 only as the file or an option shows them to be meant", async () => {
    const as = (text, decimal) => valuesOf(text, { columns: { a: "float64" }, decimal });
    assert.deepEqual(await as("a,b\n1.234,0"), [1.234]);
    assert.deepEqual(await as("a;b\n1,234;0"), [1.234]);
    assert.deepEqual(await as("a;b\n1.234;0\n0.5;0"), [1.234, 0.5]);
    assert.deepEqual(await valuesOf("a\tb\n1.250\t0.5"), [1.25, 0.5]);
    assert.deepEqual(await as("a\tb\n1,234\t0\n0,5\t0"), [1.234, 0.5]);
    assert.deepEqual(await as("a;b\n1.234;0\n1.234,5;0\n1 000;0", ","), [1234, 1234.5, 1000]);
    assert.deepEqual(await as('a,b\n"1,234",0\n"1,234,567.5",0', "."), [1234, 1234567.5]);
    for (const text of [
      "a;b\n1.234;0",
      'a,b\n"1,234",0',
      "a;b\n1.234;0\n0,5;0",
      "a;b\n1,234;0\n0.5;0",
      "a\tb\n1.234\t0",
    ]) {
      await assert.rejects(
        as(text),
        /line 2, column "a": "1[.,]234" may be a fraction or thousands/,
      );
    }
    assert.deepEqual(
      await as("a;b\n1.234,5;0\n\u22121 234,567;0\n2 000;0"),
      [1234.5, -1234.567, 2000],
    );
    assert.deepEqual(await as('a,b\n"1,234.5",0\n"1,234",0'), [1234.5, 1234]);
    for (const text of ["a;b\n1.234;11.2024", "a\tb\n1.234\t11.2024", 'a,b\n1.234,"1,5"'])
      await assert.rejects(read(text), /line 2, column "a": .* give the decimal mark/);
    const prices = "price;count\n1.234,50;12.345\n0,5;1.234.567";
    for (const count of ["float32", "int32", "int64"]) {
      const values = await valuesOf(prices, { columns: { price: "float32", count } });
      assert.deepEqual(values.map(Number), [1234.5, 12345, 0.5, 1234567]);
    }
    await assert.rejects(
      read("a,b\n1.000,0\n1.234,0", { columns: { a: "int32" } }),
      /line 3.* does not fit int32/,
    );
    await assert.rejects(as("a;b\n0.5;0", ","), /is not a number/);
  });

  it("names the line, the column and the cure of what is ambiguous", async () => {
    const withRow = (row) => `name,body mass,age\r\n\r\n"two\r\nlines",1,2\r\n${row}\r\nlast,1,2`;
    for (const [text, message, options = { columns }] of [
      [
        withRow("a,,2"),
        /line 5, column "body mass": the cell is empty; .* defaults: \{"body mass"/,
      ],
      [
        withRow('"a\nb",heavy,2'),
        /line 5, column "body mass": "heavy" is not a number; .* missing/,
      ],
      [withRow("a,0x10,2"), /"0x10" is not a number/],
      [withRow("a,1e39,2"), /"1e39" does not fit float32/],
      [withRow("a,1,2.5"), /line 5, column "age": "2.5" does not fit int32/],
      [withRow("a,1,4294967297"), /does not fit int32/],
      [withRow("a,1,5,2"), /line 5: expected 3 cells .* got 4.* needs double quotes/],
      [withRow("a,1,5,"), /line 5: expected 3 cells/],
      [withRow(' "a",1,2'), /line 5, column "name": .* give delimiter: ", "/],
      [withRow("a,1"), /line 5: expected 3 cells .* got 2/],
      [withRow('"a,1,2'), /line 5: a cell in quotes does not end/],
      [`Patients\n\n${CLEAN}`, /line 1: there is no column "name" among "Patients".* skipLines: 2/],
      [`A\nB\n${CLEAN}`, /line 2: there is no column .* skipLines: 2/, { columns, skipLines: 1 }],
      [`Patients\n${CLEAN}`, /line 2: expected 1 cells .* give skipLines/, {}],
      [`Patients,,\n${CLEAN}`, /line 1: column 2 has no name; .* give skipLines/, {}],
      ["1.5,2,a\n3,4,b", /line 1: .* seem to be values.* header: false/, {}],
      ["a,b\n1,2\n3,4\n5,?", /line 4, column "b": "\?" is not a number/, {}],
      ["a\n1.5\nNA\nNA\nNA", /line 3, column "a": .* missing: \["NA"\] and defaults/, {}],
      ["a;b\n1;5,00 €\n2;7,50 €", /line 2, column "b": "5,00 €" is not a plain number/, {}],
      ["a\n5%\n10%", /line 2, column "a": "5%" is not a plain number/, {}],
      ['a, b\n1, "x, y"', /line 2: .* give delimiter: ", "/, {}],
      ["a\n1,5\n2,25", /line 2: .* decimal commas, delimiter: ";"/, {}],
      ["a,b,c\n1,2\n3,4,5", /line 2: .* needs all of its cells/, {}],
      ["# Made today\n# By me\na,b\n1,2\n3,4\n5,6", /line 2.* give skipLines/, {}],
      ["Name,NAME,body mass,age", /columns 1 and 2 are both called "name"/],
      [Buffer.from(CLEAN, "latin1"), /cannot be read as utf-8 .* "windows-1252"/],
      ["\n", /no lines/],
      [CLEAN, /defaults: "weight" is not among/, { columns, defaults: { weight: 1 } }],
      [withRow("a,,2"), /column "body mass": the cell is empty/, { defaults: { weight: 1 } }],
      [CLEAN, /dtypes: "weight" is not among/, { dtypes: { weight: "string" } }],
      [CLEAN, /leave out dtypes/, { columns, dtypes: { age: "string" } }],
      [CLEAN, /default of "age" must be one int32/, { columns, defaults: { age: "old" } }],
      [CLEAN, /dtype of "age" must be one of/, { columns: { age: "number" } }],
      [CLEAN, /unknown option "separator"/, { separator: ";" }],
    ]) {
      await assert.rejects(read(text, options), { code: "InvalidArgument", message });
    }
  });

  it("reads a path, a File and an address", async (t) => {
    const folder = fs.mkdtempSync(path.join(os.tmpdir(), "defun-csv-"));
    const file = path.join(folder, "a.csv");
    fs.writeFileSync(file, CLEAN);
    const server = http.createServer(({ url }, response) =>
      url === "/page.csv"
        ? response.setHeader("content-type", "text/html").end("<p>Hello</p>")
        : response.writeHead(url === "/a.csv" ? 200 : 404).end(CLEAN),
    );
    await once(server.listen(0, "127.0.0.1"), "listening");
    t.after(() => {
      server.close().closeAllConnections();
      fs.rmSync(folder, { recursive: true });
    });
    const site = `http://127.0.0.1:${server.address().port}`;
    for (const source of [{ file }, { file: new Blob([CLEAN]) }, { url: `${site}/a.csv` }]) {
      assert.deepEqual(await rowsOf(source, { columns }), ROWS);
    }
    await assert.rejects(rowsOf({ url: `${site}/b.csv?key=secret` }), {
      code: "NotFound",
      message: "Dataset.fromCsv: b.csv: the server answered 404",
    });
    await assert.rejects(
      rowsOf({ url: `${site}/page.csv` }),
      /page\.csv: the server sent an HTML page/,
    );
    await assert.rejects(rowsOf({ file: `${file}x` }), { code: "NotFound" });
    await assert.rejects(rowsOf({ file: new File(["a\n1\nx"], "b.csv") }), /b\.csv: line 3/);
    await assert.rejects(rowsOf(file), /must be \{text\}, \{file\} or \{url\}/);
  });
});

describe("toExamples", () => {
  const text = "size,city,kind\n1,Oslo,dog\n2,Bern, cat\n3,Oslo,cat";

  it("gives 0s for an unknown value of a feature if told to, but never for a class", async () => {
    const rows = await Dataset.fromCsv({ text });
    const options = { label: "kind", features: ["city=Oslo", "city=Rome"] };
    await assert.rejects(rows.toExamples(options), /"Bern", .* give ignoreUnknown: true/);
    const lenient = { ...options, ignoreUnknown: true };
    assert.deepEqual([...(await rows.toExamples(lenient)).x.data()], [1, 0, 0, 0, 1, 0]);
    await assert.rejects(rows.toExamples({ ...lenient, classes: ["cat"] }), /filter out/);
    await assert.rejects(rows.toExamples({ ...lenient, features: ["size=1.0"] }), /as strings/);
  });

  it("stacks numbers and one-hot strings, and numbers the classes", async () => {
    const rows = await Dataset.fromCsv({ text });
    const { x, y, ...names } = await rows.toExamples({ label: "kind" });
    assert.deepEqual(x.toArray(), [
      [1, 0, 1],
      [2, 1, 0],
      [3, 0, 1],
    ]);
    assert.equal(String(y), "int32[3] [1, 0, 0]");
    assert.deepEqual(names, {
      features: ["size", "city=Bern", "city=Oslo"],
      classes: ["cat", "dog"],
    });
    const regression = await rows.toExamples({ label: "size", features: ["city"] });
    assert.deepEqual(regression.y.toArray(), [[1], [2], [3]]);
  });

  const examples = async (text, options) => (await Dataset.fromCsv({ text })).toExamples(options);

  it("encodes other rows by the features and the classes of the first", async () => {
    const first = "Size,a=b,City,Grade\n1,x=y,Oslo,2\n2,z,Bern,A\n3,z,Oslo,B";
    const { features, classes } = await examples(first, { label: "grade" });
    const encode = (row) =>
      examples(`grade,city,more,size,a=b\n${row}`, { label: "grade", features, classes });
    const { x, y } = await encode("2,Oslo,9,5,x=y");
    assert.deepEqual(x.toArray(), [[5, 1, 0, 0, 1]]);
    assert.equal(String(y), "int32[1] [0]");
    await assert.rejects(encode("2,Rome,9,5,z"), /"city" has "Rome", which is not among "Bern"/);
    await assert.rejects(encode("3,Oslo,9,5,z"), /"grade" has "3", which is not among/);
    await assert.rejects(examples("size\n1", { features }), /no column "a/);
  });

  it("takes numbers for classes when told, and gives what fit takes", async () => {
    const table = "a,y\n1,10\n2,2\n3,1\n4,2";
    const data = await examples(table, { label: "y", classes: true });
    assert.deepEqual(
      [data.classes, data.y.toArray()],
      [
        ["1", "2", "10"],
        [2, 1, 0, 1],
      ],
    );
    const options = { loss: nn.sparseSoftmaxCrossEntropy, optimizer: new nn.SGD() };
    const [{ loss }] = await nn.fit(new nn.Dense(3, { initializer: "zeros" }), data, options);
    assert.equal(loss.toFixed(5), Math.log(3).toFixed(5));
    await assert.rejects(
      examples("a,y\n1,1.5", { label: "y", classes: true }),
      /1.5, which is no class/,
    );
    const numbers = await examples(table, { label: "y" });
    await assert.rejects(nn.fit(new nn.Dense(3), numbers, options), /with classes: true/);
    const flags = await Dataset.fromCsv(
      { text: "a,y\n1,yes\n2,no" },
      { columns: { a: "int32", y: "bool" } },
    );
    assert.deepEqual((await flags.toExamples({ label: "y", classes: true })).classes, [
      "false",
      "true",
    ]);
    assert.equal(String((await flags.toExamples({ label: "a" })).y), "float32[2,1] [[1], [2]]");
  });

  it("warns of values that differ only in their spelling", async (t) => {
    const warn = t.mock.method(console, "warn", () => {});
    assert.equal((await examples("city\nOslo\nOSLO\nBern")).features.length, 3);
    assert.match(warn.mock.calls[0].arguments[0], /"city" has both "OSLO" and "Oslo"/);
  });

  it("keeps the order of many rows, and refuses a column of ids", async () => {
    const numbers = Array.from({ length: 5000 }, (_, i) => i);
    const rows = await Dataset.fromCsv({
      text: `n,id\n${numbers.map((i) => `${i},p${i}`).join("\n")}`,
    });
    assert.deepEqual([...(await rows.toExamples({ features: ["n"] })).x.data()], numbers);
    await assert.rejects(rows.toExamples({ label: "n" }), /"id" has 5000 different strings/);
    await assert.rejects(rows.toExamples({ label: "m" }), /no column "m" among "n", "id"/);
    await assert.rejects(rows.batch(2).toExamples(), /before batch/);
  });
});
