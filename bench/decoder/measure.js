// Times one engine's decoder, in a process or a page of its own.
//
// An engine's module exports `load(shape, dtype)`, which gives `{next, reset}`. `next(ids)` adds
// words to the text so far, and gives the logits of the one after them.
import { median } from "../measure.js";
import { GPT2 } from "./model.js";

export const engines = { defun: () => import("./defun.js"), ort: () => import("./ort.js") };

export const PROMPT = 64;
const WARM_UP = 12;
const TURNS = 8;
const EACH_TURN = 6;

/** The milliseconds of the prompt and of a token, and the logits after each. */
export default async function measure({ engine, dtype, layers }, pass) {
  const decoder = await (await engines[engine]()).load({ ...GPT2, layers }, dtype);
  // The text is given, so that engines stay comparable where their likeliest words differ.
  let count = 0;
  const timed = async (length) => {
    const ids = Int32Array.from({ length }, () => (++count * 7919) % GPT2.words);
    const begin = performance.now();
    const logits = await decoder.next(ids);
    return { time: performance.now() - begin, logits };
  };
  await timed(PROMPT);
  for (let i = 0; i < WARM_UP; i++) await timed(1);

  const prompts = [];
  while (prompts.length < 2) {
    await pass();
    decoder.reset();
    prompts.push(await timed(PROMPT));
  }
  const tokens = [];
  for (let turn = 0; turn < TURNS; turn++) {
    await pass();
    for (let i = 0; i < EACH_TURN; i++) tokens.push(await timed(1));
  }
  return {
    prompt: Math.min(...prompts.map(({ time }) => time)),
    token: median(tokens.map(({ time }) => time)),
    answers: [prompts, tokens].map((runs) => ({ values: Array.from(runs.at(-1).logits) })),
  };
}
