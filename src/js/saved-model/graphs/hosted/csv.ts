// Records of comma-separated values. TensorFlow refuses what CSV libraries mend, such as a stray quote.
import { type DType, strings } from "../../../index.js";
import { invalid } from "../../../internal.js";
import { byteString, fromByteString } from "../../format/table.js";
import { rawTensorOf, tensorOf } from "../../format/tensors.js";
import type { RawTensor } from "../../format/values.js";
import { type Element, elementsOf, NO_BYTES, rawTensor, specWith, stringsOf } from "./elements.js";
import type { HostedOp, HostedOps } from "./hosted-op.js";

/** The offset of the quote that ends a field, which is the first that is not doubled; or -1. */
function closingQuote(record: string, from: number): number {
  let at = record.indexOf('"', from);
  while (at >= 0 && record[at + 1] === '"') at = record.indexOf('"', at + 2);
  return at;
}

/** The first `most` fields of a record. Line breaks before a field are skipped. */
function fieldsOf(record: string, delimiter: string, hasQuotes: boolean, most: number): string[] {
  const fields = [];
  for (let at = 0; at < record.length && fields.length < most; at++) {
    if (record[at] === "\n" || record[at] === "\r") continue;
    const start = at;
    if (hasQuotes && record[start] === '"') {
      at = closingQuote(record, start + 1) + 1;
      if (at === 0 || (at < record.length && record[at] !== delimiter)) {
        throw invalid(`field ${fields.length} must end with a quote, and double any other`);
      }
      fields.push(record.slice(start + 1, at - 1).replaceAll('""', '"'));
    } else {
      at = record.indexOf(delimiter, start);
      if (at < 0) at = record.length;
      const field = record.slice(start, at);
      if ((hasQuotes ? /["\r\n]/ : /[\r\n]/).test(field)) {
        throw invalid(
          `field ${fields.length} has a quote or a line break, so it must be in quotes`,
        );
      }
      fields.push(field);
    }
  }
  return record.endsWith(delimiter) && fields.length < most ? [...fields, ""] : fields;
}

function parsed(fields: readonly string[], dtype: DType): Element[] {
  const texts = rawTensor("string", fields.map(fromByteString));
  return elementsOf(
    dtype === "string" ? texts : rawTensorOf(strings.toNumber(tensorOf(texts), dtype)),
  );
}

const decodeCsv: HostedOp = (node, records) => {
  const dtypes = node.dtypes("OUT_TYPE");
  const delimiter = node.attr("field_delim").s ? byteString(node.attr("field_delim").s!) : ",";
  if (delimiter.length !== 1) throw invalid("the delimiter must be one byte");
  const hasQuotes = node.attr("use_quote_delim").b ?? true;
  const absent = byteString(node.attr("na_value").s ?? NO_BYTES);
  const selected = node.attr("select_cols").list?.i.map(Number) ?? [];
  // One field too many is enough to refuse a record.
  const most = (selected.at(-1) ?? dtypes.length) + 1;

  function rowOf(record: Uint8Array, i: number): string[] {
    const all = fieldsOf(byteString(record), delimiter, hasQuotes, most);
    const row = selected.length > 0 ? selected.flatMap((column) => all[column] ?? []) : all;
    if (row.length === dtypes.length) return row;
    const count = row.length > dtypes.length ? `${row.length} or more` : row.length;
    throw invalid(`record ${i} has ${count} fields, not ${dtypes.length}`);
  }

  function columnOf(fields: string[], fallback: RawTensor, column: number): Element[] {
    const isGiven = (field: string) => field !== "" && field !== absent;
    const { dtype, elements } = fallback;
    if (elements.length > 1) throw invalid(`field ${column} has more than one default`);
    const values = parsed(fields.filter(isGiven), dtype).values();
    return fields.map((field, i) => {
      if (isGiven(field)) return values.next().value!;
      if (elements.length === 1) return elements[0];
      throw invalid(`record ${i} lacks field ${column}, which has no default`);
    });
  }

  return {
    inputs: [specWith("string"), ...dtypes.map((dtype) => specWith(dtype))],
    outputs: { output: dtypes.map((dtype) => specWith(dtype, records.dims)) },
    kernel(input, ...defaults) {
      const rows = stringsOf(input).map(rowOf);
      return defaults.map((fallback, i) =>
        rawTensor(
          fallback.dtype,
          columnOf(
            rows.map((row) => row[i]),
            fallback,
            i,
          ),
          input.shape,
        ),
      );
    },
  };
};

export const csv: HostedOps = { DecodeCSV: decodeCsv };
