// A seeded mix of everything that threads do, checked against plain JavaScript. It runs in Node and
// in a page.
import * as df from "defun";
import { Dataset } from "defun/data";
import { allReduce, remoteCall, replicate, startWorkers } from "defun/workers";

const INT = df.spec([], "int32");
const int = (values) => df.tensor(values, { dtype: "int32" });
const upTo = (length) => Array.from({ length }, (_, i) => i);
const sum = (values) => values.reduce((a, b) => a + b, 0);

function expect(what, actual, wanted) {
  const [a, b] = [actual, wanted].map((value) => JSON.stringify(value));
  if (a !== b) throw new Error(`${what}: got ${a.slice(0, 200)}, expected ${b.slice(0, 200)}`);
}

function generator(seed) {
  let state = (seed * 7919) % 2147483647;
  const below = (n) => (state = (state * 48271) % 2147483647) % n;
  return { below, pick: (items) => items[below(items.length)] };
}

/** `x + steps`, by a loop that takes several turns of a thread. */
const countUp = (x, steps) =>
  df.whileLoop(
    (_, i) => i.less(steps),
    (x, i) => [x.add(1), i.add(1)],
    [x, 0],
  )[0];

// Each gives a stage for a dataset of int32 scalars, and what it does to an array.
const STAGES = [
  (n) => [
    (d) => d.map((x) => x.mul(3).add(n).mod(101), { parallel: n }),
    (a) => a.map((x) => (3 * x + n) % 101),
  ],
  (n) => [
    (d) => d.map((x) => df.host((x) => x.item() + 1, [x], INT), { parallel: n }),
    (a) => a.map((x) => x + 1),
  ],
  (n) => [(d) => d.filter((x) => x.mod(n + 1).greater(0)), (a) => a.filter((x) => x % (n + 1) > 0)],
  (n) => [
    (d) => d.take(5).map((x) => countUp(x, 700 * n), { parallel: n }),
    (a) => a.slice(0, 5).map((x) => x + 700 * n),
  ],
  (n) => [(d) => d.prefetch(n), (a) => a],
  (n) => [(d) => d.skip(n).take(9 * n), (a) => a.slice(n, 10 * n)],
  () => [(d) => d.repeat(2), (a) => [...a, ...a]],
  () => [(d) => d.unique(), (a) => [...new Set(a)]],
  () => [(d) => d.zip(d).map((a, b) => a.add(b)), (a) => a.map((x) => 2 * x)],
  (n) => [
    (d) => d.batch(n).map((x) => x.sum()),
    (a) => upTo(Math.ceil(a.length / n)).map((i) => sum(a.slice(i * n, i * n + n))),
  ],
];

// Each takes the source of chance, the devices, and a way to call a function: at once or async.
const TRIALS = {
  async pipeline({ below, pick }, _, call) {
    let open = 0;
    let wanted = upTo(below(60));
    const { length } = wanted;
    function* source() {
      open++;
      try {
        yield* upTo(length);
      } finally {
        open--;
      }
    }
    let dataset = below(2) ? Dataset.range(length) : Dataset.fromGenerator(source, INT);
    for (let stages = below(6); stages > 0; stages--) {
      const [add, model] = pick(STAGES)(1 + below(8));
      [dataset, wanted] = [add(dataset), model(wanted)];
    }
    const collect = df.fn(() =>
      dataset.reduce(int([]), (all, x) => df.concat([all, x.reshape([1])])),
    );
    expect("elements", (await call(collect)).toArray(), wanted);
    return () => expect("open generators", open, 0);
  },

  async devices({ below, pick }, devices, call) {
    const edges = upTo(12).map((i) => [below(i + 1), below(i + 1), pick(devices), below(4) === 0]);
    const total = df.variable(int(0));
    const f = df.fn((x) => {
      const values = [x];
      for (const [a, b, device, assigns] of edges) {
        df.device(device, () => {
          values.push(values[a].add(values[b]));
          if (assigns) total.assign(total.mul(2).add(values.at(-1)));
        });
      }
      return values;
    });
    const wanted = [1];
    let wantedTotal = 0;
    for (const [a, b, , assigns] of edges) {
      wanted.push(wanted[a] + wanted[b]);
      if (assigns) wantedTotal = 2 * wantedTotal + wanted.at(-1);
    }
    expect(
      "values",
      (await call(f, int(1))).map((x) => x.item()),
      wanted,
    );
    expect("effects", total.item(), wantedTotal);
  },

  async replicas({ below }, devices, call) {
    const chosen = devices.slice(below(devices.length - 1));
    const level = df.variable(int(0));
    const step = replicate(
      (x) => void level.assignAdd(allReduce(int(12).floorDiv(x).sum())),
      chosen,
    );
    let wanted = 0;
    for (let i = 0; i < 12; i++) {
      const rows = upTo(2 * chosen.length).map(() => below(13));
      const code = await call(step, int(rows)).then(
        () => "none",
        (error) => error.code ?? String(error),
      );
      expect("error", code, rows.includes(0) ? "InvalidArgument" : "none");
      if (code === "none") wanted += sum(rows.map((x) => Math.floor(12 / x)));
    }
    expect("level", level.item(), wanted);
  },

  async product({ below }, _, call) {
    const [m, k, n] = [0, 0, 0].map(() => 40 + below(200));
    const [rows, columns] = [m, n].map((size) => df.range(size).cast("float32"));
    const f = df.fn((a, b) => a.matmul(b).mul(2).add(1));
    const args = [rows.reshape([m, 1]).mul(df.ones([k])), df.ones([k, 1]).mul(columns)];
    const values = (await call(f, ...args)).view();
    const wrong = values.findIndex(
      (x, i) => x !== Math.fround(2 * k * Math.floor(i / n) * (i % n) + 1),
    );
    expect("first wrong element", wrong, -1);
  },

  // Each worker asks for more than the memory has, while the others copy and count.
  async growth({ below }, devices, call) {
    const { heapBytes } = df.memory();
    const size = (heapBytes < 100e6 ? Math.ceil(heapBytes / 12) : 100_000) + below(1000);
    const fill = df.fn((n) => {
      const ones = df.ones(n.reshape([1]), { dtype: "int32" });
      return df.concat([ones, ones]).reverse(0);
    });
    const f = df.fn((n) => devices.map((device) => remoteCall(device, fill, [n])));
    for (const ones of await call(f, int(size))) {
      expect("ones", [ones.size, ones.view().every((x) => x === 1)], [2 * size, true]);
    }
  },
};

const WAYS = [async (f, ...args) => f(...args), (f, ...args) => f.runAsync(args)];

/** Runs trials, three at a time, on a pool of its own. Gives whether that had threads. */
export async function stress(seed, rounds) {
  const random = generator(seed);
  const pool = await startWorkers({ count: 1 + random.below(3) });
  const settings = df.configure({ compile: random.pick(["never", "auto", "always"]) });
  async function trial() {
    const name = random.pick(Object.keys(TRIALS));
    const chance = generator(1 + random.below(1e6));
    try {
      return await TRIALS[name](chance, ["cpu:0", ...pool.devices], random.pick(WAYS));
    } catch (cause) {
      throw new Error(`seed ${seed}, ${name}: ${cause.message}`, { cause });
    }
  }
  try {
    for (let round = 0; round < rounds; round++) {
      for (const check of await Promise.all([trial(), trial(), trial()])) check?.();
    }
  } finally {
    df.configure(settings);
    await pool.stop();
  }
  return pool.threaded;
}

/** Gives the message of the error from a run whose worker is ended by `kill` while it works. */
export async function lastWords(kill) {
  const pool = await startWorkers({ count: 2 });
  const endless = (x) => {
    df.host(() => void kill(), [], []);
    return df.whileLoop(
      (i) => i.greater(-1),
      (i) => [i.add(1).mod(9)],
      [x.sum()],
    )[0];
  };
  const step = replicate(
    (x) =>
      allReduce(
        df.cond(
          x.sum().equal(0),
          () => endless(x),
          () => x.sum(),
        ),
      ),
    pool.devices,
  );
  try {
    const message = await step.runAsync([int([0, 1])]).then(
      () => "no error",
      (error) => error.message,
    );
    // The rest of the pool still serves.
    expect("the survivor", remoteCall("cpu:2", () => int(1).add(1)).item(), 2);
    expect(
      "a parallel map",
      [...Dataset.range(3).map((x) => x, { parallel: 3 })].map((x) => x.item()),
      [0, 1, 2],
    );
    return message;
  } finally {
    await pool.stop();
  }
}

/** For the start of a worker's script: it faults when it needs compiled code. */
export const SABOTAGE = `WebAssembly.Module = function () { throw new WebAssembly.RuntimeError("sabotage"); };`;

/** Gives the message of the error from a synchronous call whose worker faults. */
export async function fault() {
  const pool = await startWorkers({ count: 1 });
  const settings = df.configure({ compile: "always" });
  const step = replicate((x) => allReduce(x.mul(2).add(1)), ["cpu:0", "cpu:1"]);
  try {
    step(df.ones([16]));
    return "no error";
  } catch (error) {
    return error.message;
  } finally {
    df.configure(settings);
    await pool.stop();
  }
}
