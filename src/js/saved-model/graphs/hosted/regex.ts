// Regular expressions in RE2's syntax, as TensorFlow has them. A search takes linear time.
import type { RE2JS } from "re2js";
import { DefunError } from "../../../index.js";
import { invalid } from "../../../internal.js";
import { re2 } from "../../format/codecs.js";
import { checkLimit, LIMITS } from "../../format/limits.js";
import { text } from "../../format/protobuf.js";
import { byteString } from "../../format/table.js";
import type { RawTensor } from "../../format/values.js";
import {
  mapStrings,
  NO_BYTES,
  rawTensor,
  type StringMaker,
  specWith,
  stringsOf,
} from "./elements.js";
import type { HostedOps } from "./hosted-op.js";
import { matchesWhole, searcher } from "./searching.js";

function compile(pattern: Uint8Array = NO_BYTES): RE2JS {
  checkLimit("the pattern", pattern.length, LIMITS.patternSize);
  try {
    const regex = re2.module.RE2JS.compile(text(pattern));
    checkLimit("the pattern", regex.programSize(), LIMITS.patternSize, "instructions");
    return regex;
  } catch (error) {
    if (!(error instanceof re2.module.RE2JSException)) throw error;
    if (error.message.endsWith("`\\C`"))
      throw new DefunError("Unimplemented", "defun's patterns lack \\C");
    throw invalid(error.message.slice(0, 200));
  }
}

/** Compiles a pattern that is an input, and keeps the last, since it seldom changes. */
function compiler(): (pattern: RawTensor) => RE2JS {
  let last: { source: string; regex: RE2JS } | undefined;
  return (pattern) => {
    const [bytes] = stringsOf(pattern);
    const source = byteString(bytes);
    if (last?.source !== source) last = { source, regex: compile(bytes) };
    return last.regex;
  };
}

/** What replaces a match: bytes, and the numbers of groups. */
function parseRewrite(rewrite: Uint8Array): (Uint8Array | number)[] {
  const parts: (Uint8Array | number)[] = [];
  let end = 0;
  for (const { index, 0: found, 1: digit } of byteString(rewrite).matchAll(/\\(?:(\d)|\\)?/g)) {
    parts.push(rewrite.subarray(end, index));
    // RE2 gives up on a rewrite at an escape that it does not know.
    if (found.length === 1) return parts;
    parts.push(digit ? Number(digit) : rewrite.subarray(index, index + 1));
    end = index + found.length;
  }
  return [...parts, rewrite.subarray(end)];
}

function replacer(regex: RE2JS, rewrite: Uint8Array = NO_BYTES, isGlobal = true) {
  const template = parseRewrite(rewrite).filter(
    (part) => typeof part === "number" || part.length > 0,
  );
  const matchesIn = searcher(regex);
  // RE2 replaces nothing if the rewrite asks for a group that the pattern lacks.
  const lacksGroup = template.some((part) => typeof part === "number" && part > regex.groupCount());
  return (bytes: Uint8Array, maker: StringMaker): Uint8Array => {
    const parts: Uint8Array[] = [];
    let end = 0;
    for (const match of lacksGroup ? [] : matchesIn(bytes)) {
      const [from, to] = match(0);
      parts.push(bytes.subarray(end, from));
      for (const part of template) {
        parts.push(typeof part === "number" ? bytes.subarray(...match(part)) : part);
      }
      checkLimit("a result", parts.length, LIMITS.hostedElements, "pieces or more");
      end = to;
      if (!isGlobal) break;
    }
    return parts.length > 0 ? maker.join([...parts, bytes.subarray(end)]) : bytes;
  };
}

function fullMatches(regex: RE2JS, input: RawTensor): RawTensor[] {
  const matches = (bytes: Uint8Array) => matchesWhole(regex, bytes);
  return [rawTensor("bool", stringsOf(input).map(matches).map(Number), input.shape)];
}

const [STRINGS, STRING] = [specWith("string"), specWith("string", [])];

export const regex: HostedOps = {
  StaticRegexFullMatch(node, x) {
    const pattern = compile(node.attr("pattern").s);
    return {
      inputs: [STRINGS],
      outputs: { output: specWith("bool", x.dims) },
      kernel: (input) => fullMatches(pattern, input),
    };
  },
  RegexFullMatch(_, x) {
    const compiled = compiler();
    return {
      inputs: [STRINGS, STRING],
      outputs: { output: specWith("bool", x.dims) },
      kernel: (input, pattern) => fullMatches(compiled(pattern), input),
    };
  },
  StaticRegexReplace(node, x) {
    const pattern = compile(node.attr("pattern").s);
    return mapStrings(x, replacer(pattern, node.attr("rewrite").s, node.attr("replace_global").b));
  },
  RegexReplace(node, x) {
    const compiled = compiler();
    const isGlobal = node.attr("replace_global").b;
    return {
      inputs: [STRINGS, STRING, STRING],
      outputs: { output: specWith("string", x.dims) },
      kernel: (input, pattern, rewrite) =>
        mapStrings(x, replacer(compiled(pattern), stringsOf(rewrite)[0], isGlobal)).kernel(input),
    };
  },
};
