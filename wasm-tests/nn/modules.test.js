// A module's weights are what they seem: found or named, frozen, followed by traces, and freed.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import * as df from "defun";
import * as nn from "defun/nn";
import { load, restore, toFiles } from "defun/saved-model";
import { assertRefused } from "../support/assertions.js";
import { assertCollected, held } from "../support/garbage.js";
import { line, MODES, plain, warnings } from "../support/tensors.js";

const x = df.tensor([[1], [3]]);
const dense = (units = 1) => new nn.Dense(units, { initializer: df.ones });
const lossOf = (model) => model.call(x).sum();
const textOf = (warned) => warned.calls.map((call) => call.arguments[0]).join("\n");

class Scale extends nn.Module {
  w = df.variable(2, { name: "w" });
  forward(x) {
    return x.mul(this.w);
  }
}

describe("a weight that no field leads to", () => {
  const secret = (name = "secret") => df.variable(2, { name });
  class Helper {
    constructor(name) {
      this.w = secret(name);
    }
  }
  const models = {
    "a private field": (name) =>
      new (class extends Scale {
        #w = secret(name);
        forward(x) {
          return super.forward(x).mul(this.#w);
        }
      })(),
    "a helper class": (name) =>
      new (class extends Scale {
        helper = new Helper(name);
        forward(x) {
          return super.forward(x).mul(this.helper.w);
        }
      })(),
    "a closure": (name) => {
      const w = secret(name);
      return new nn.Sequential([dense(), (y) => y.mul(w)]);
    },
    "a cached function": (name) => {
      const w = secret(name);
      const f = df.fn((y) => y.mul(w));
      f(x);
      return new nn.Sequential([f, dense()]);
    },
  };
  for (const [name, make] of Object.entries(models)) {
    for (const [mode, run] of MODES) {
      it(`is named when a model with ${name} is trained, ${mode}`, (t) => {
        const warned = warnings(t);
        // A warning is given once, so each case needs a variable of its own name.
        const model = make(`secret of ${name} ${mode}`);
        const step = run(() => df.grad(lossOf)(model));
        step();
        step();
        assert.equal(warned.callCount(), 1);
        assert.match(
          textOf(warned),
          /not trained: secret .*\(float32\[\], made at modules.test.js:\d+/,
        );
      });
    }
  }

  it("is named when a method other than call uses it, or the gradient is by a list", (t) => {
    const warned = warnings(t);
    class Coder extends Scale {
      #encoder = new nn.Dense(1);
      encode(x) {
        return this.#encoder.call(x).mul(this.w).sum();
      }
    }
    df.grad((m) => m.encode(x))(new Coder());
    assert.match(textOf(warned), /Coder uses variables that are not trained: kernel.*bias/);
    const model = models["a closure"]();
    model.call(x);
    df.grad(() => lossOf(model))(model.trainableVariables);
    assert.match(textOf(warned), new RegExp(`not trained: secret.*\\n  at ${line(-1)}`));
  });

  it("is named when it is saved, and at the first call after a restore", async (t) => {
    const warned = warnings(t);
    const [model, again] = [models["a closure"](), models["a closure"]()];
    model.call(x);
    await restore(again, await toFiles(model));
    assert.match(textOf(warned), /not saved: secret/);
    again.call(x);
    assert.match(textOf(warned), /not restored: secret/);
  });

  it("gets no warning if it is another model's, an input, tied, frozen or asked for", async (t) => {
    const warned = warnings(t);
    const [generator, critic] = [dense(), dense()];
    df.grad((g) => critic.call(g.call(x)).sum())(generator);
    df.grad((c) => c.call(generator.call(x)).sum())(critic);
    class Dated extends Scale {
      #made = new Date();
      get made() {
        return this.#made;
      }
    }
    df.grad((g) => critic.call(g.call(x)).sum())(new Dated());
    const image = df.variable(x);
    df.grad((m) => m.call(image).sum())(critic);
    const tied = new nn.Sequential([generator, new nn.Sequential([(y) => generator.call(y)])]);
    df.grad(lossOf)(tied);
    await restore(tied, await toFiles(tied));
    tied.call(x);
    const headed = new nn.Sequential([(y) => critic.call(y), dense()]);
    df.grad(([m]) => lossOf(m))([headed, critic]);
    critic.trainable = false;
    df.grad(lossOf)(headed);
    assert.equal(textOf(warned), "");
  });
});

it("restore warns of what it leaves out", async (t) => {
  const warned = warnings(t);
  const withMean = (mean) => Object.assign(new Scale(), { mean: df.tensor(mean) });
  const files = await toFiles({ model: withMean(5) });
  await restore({ model: withMean(5) }, files);
  await restore({ model: withMean(5), other: new Scale() }, files, { partial: true });
  assert.equal(textOf(warned), "");
  await restore({ model: withMean(0) }, files);
  assert.match(textOf(warned), /leaves the tensor model.mean as it is/);
  await restore(withMean(5), files, { partial: true });
  assert.match(textOf(warned), /no place for anything that was saved, such as model/);
});

describe("freezing", () => {
  for (const [mode, run] of MODES) {
    it(`stops and resumes the training of a layer, ${mode}`, () => {
      const [base, head] = [dense(), dense()];
      const model = new nn.Sequential([new nn.Sequential([base]), head]);
      const optimizer = new nn.Adam();
      const step = run(() => void optimizer.apply(df.grad(lossOf)(model), model));
      const moves = () => {
        const before = plain([base.kernel, head.kernel]).flat(2);
        step();
        return plain([base.kernel, head.kernel])
          .flat(2)
          .map((value, i) => value !== before[i]);
      };
      step();
      model.layers[0].trainable = false;
      assert.deepEqual([base.trainable, base.kernel.trainable], [false, false]);
      assert.deepEqual(model.trainableVariables, [head.kernel, head.bias]);
      assert.deepEqual(moves(), [false, true]);
      model.trainable = false;
      assert.deepEqual(moves(), [false, false]);
      model.trainable = true;
      head.kernel.trainable = false;
      assert.deepEqual(moves(), [true, false]);
    });

    it(`makes BatchNorm use and keep its moving averages, ${mode}`, () => {
      const norm = new nn.BatchNorm({ epsilon: 3, momentum: 0.5 });
      const step = run(() => norm.call(x, { training: true }));
      assert.deepEqual(plain(step()), [[-0.5], [0.5]]);
      norm.trainable = false;
      assert.deepEqual(plain([step(), norm.movingMean]), [[[0], [1]], [1]]);
      norm.trainable = true;
      assert.deepEqual(norm.trainableVariables, [norm.gamma, norm.beta]);
    });
  }

  it("holds for weights that are made later", () => {
    const model = new nn.Sequential([dense()]);
    model.trainable = false;
    model.extra = df.variable(1);
    model.call(x);
    assert.deepEqual([model.variables.length, model.trainableVariables], [3, []]);
  });

  it("spares a new head, a child that was thawed, and a module with no setting", () => {
    const model = Object.assign(new Scale(), {
      head: dense(),
      child: dense(),
      trainable: undefined,
    });
    assert.equal(Object.seal(Object.assign(new Scale(), { trainable: true })).w.trainable, true);
    assert.equal(model.w.trainable, true);
    model.trainable = false;
    model.head = dense();
    model.child.trainable = true;
    model.child.call(model.head.call(model.call(x)));
    assert.deepEqual(model.trainableVariables, [...model.head.variables, ...model.child.variables]);
  });

  it("warns where a reference to a parent spreads it", (t) => {
    const warned = warnings(t);
    const parent = new Scale();
    parent.child = Object.assign(new Scale(), { parent });
    parent.trainable = false;
    assert.equal(textOf(warned), "");
    parent.child.trainable = true;
    assert.match(textOf(warned), /also sets that of Scale.parent, which contains it/);
  });

  it("keeps a trace for each setting that comes back", () => {
    const model = new nn.Sequential([dense(), dense()]);
    const f = df.fn(() => df.grad(lossOf)(model));
    for (let i = 0; i < 6; i++) {
      model.layers[0].trainable = i % 2 === 0;
      assert.equal(f().length, i % 2 === 0 ? 4 : 2);
    }
    assert.equal(f.traceCount, 2);
  });

  it("is seen through a cached inner function, and for a variable that is an argument", () => {
    const sgd = new nn.SGD({ learningRate: 1 });
    const inner = df.fn((v) => void sgd.apply([df.tensor(1)], [v]));
    const [a, b] = [df.variable(0), df.variable(0, { trainable: false })];
    const outer = df.fn(() => inner(a));
    inner(a);
    inner(b);
    outer();
    a.trainable = false;
    outer();
    assert.deepEqual(plain([a, b]), [-2, 0]);
    assert.equal(outer.traces[0].reason, "variable.trainable: true -> false");
  });

  it("causes no retrace when it is undone, or done inside the step", () => {
    const [generator, critic] = [dense(), dense()];
    const model = new nn.Sequential([generator, critic]);
    model.call(x);
    const outside = df.fn(() => df.grad(lossOf)(model));
    const inside = df.fn(() => {
      critic.trainable = false;
      const gradients = df.grad(lossOf)(model);
      critic.trainable = true;
      return gradients;
    });
    for (let i = 0; i < 3; i++) {
      critic.trainable = false;
      assert.equal(outside().length, 2);
      critic.trainable = true;
      assert.equal(inside().length, 2);
    }
    assert.deepEqual([outside.traceCount, inside.traceCount], [1, 1]);
  });

  it("works on a loaded model", async () => {
    const base = await load(await toFiles(new Scale()));
    const model = Object.assign(new Scale(), { base });
    base.trainable = false;
    assert.deepEqual(model.trainableVariables, [model.w]);
    base.trainable = true;
    assert.deepEqual(model.trainableVariables, [model.w, base.w]);
  });

  it("takes only a boolean for a variable", () => {
    assertRefused(() => (df.variable(1).trainable = "no"), /must be true or false/);
  });
});

describe("a field that changes after a trace", () => {
  class Model extends nn.Module {
    head = new Scale();
    blocks = [];
    offset = 0;
    config = { gains: [1] };
    calls = 0;
    predict(x) {
      this.calls++;
      return this.blocks
        .reduce((y, block) => block.call(y), this.head.call(x))
        .mul(this.config.gains[0])
        .add(this.offset);
    }
  }
  const changes = {
    "a variable": (m) => (m.head.w = df.variable(5)),
    "a layer": (m) => (m.head = dense()),
    "a number": (m) => (m.offset = 7),
    "a tensor": (m) => (m.offset = df.tensor(9)),
    "a nested setting": (m) => (m.config.gains[0] = 3),
    "an item of an array": (m) => m.blocks.push(new Scale()),
  };
  const callers = {
    "an argument": (m) => df.fn((m, x) => m.predict(x)).bind(undefined, m),
    "a closure": (m) => df.fn((x) => m.predict(x)),
    "the receiver": (m) => df.fn(m.predict).bind(m),
    "an inner function": (m) => {
      const inner = df.fn((x) => m.predict(x));
      inner(x);
      return df.fn((x) => inner(x));
    },
  };
  for (const [name, caller] of Object.entries(callers)) {
    it(`is seen when the module is ${name}`, () => {
      for (const change of Object.values(changes)) {
        const model = new Model();
        const f = caller(model);
        const before = plain(f(x));
        change(model);
        assert.deepEqual(plain(f(x)), plain(model.predict(x)));
        assert.notDeepEqual(plain(f(x)), before);
      }
    });
  }

  it("causes no retrace if the trace did not read it, or changed it itself", () => {
    const model = Object.assign(new Model(), { history: [], last: df.tensor(0) });
    const f = df.fn(() => df.grad((m) => m.predict(x).sum())(model));
    for (let i = 0; i < 3; i++) {
      [model.last] = f();
      model.history.push(i);
      model.predict(x);
    }
    assert.equal(f.traceCount, 1);
  });

  it("is named by a concrete function, which cannot follow", (t) => {
    const warned = warnings(t);
    const model = new Scale();
    const f = df.fn((x) => model.call(x));
    const concrete = f.concrete(x);
    model.w = df.variable(5);
    assert.deepEqual(plain([concrete(x), f(x)]), [
      [[2], [6]],
      [[5], [15]],
    ]);
    assert.match(textOf(warned), /Scale.w has changed since this concrete function/);
  });

  it("is named if the trace itself updates it", (t) => {
    const warned = warnings(t);
    const model = Object.assign(new Scale(), { state: df.tensor(0), rate: 1 });
    df.fn((x) => {
      model.state = model.state.add(x);
      model.rate *= 0.5;
    })(x);
    assert.match(
      textOf(warned),
      /Scale.state is read and then set.*Scale.rate is read and then set/s,
    );
  });

  it("is seen by a save", async () => {
    const model = new Scale();
    const f = df.fn((x) => model.call(x));
    f(x);
    model.w = df.variable(5);
    assert.deepEqual(plain((await load(await toFiles({ model, f }))).f(x)), [[5], [15]]);
  });

  it("keeps no module alive", () =>
    assertCollected(() => {
      const f = df.fn((m) => df.grad(lossOf)(m));
      for (let i = 0; i < 3; i++) f(new Scale());
    }));
});

describe("dispose", () => {
  it("frees a model, its optimizer and its metric at once", () => {
    const trial = () => {
      const model = new nn.Sequential([dense(8), new nn.BatchNorm(), dense()]);
      const [optimizer, mean] = [new nn.Adam(), new nn.Mean()];
      model.step = df.fn(() => {
        const [loss, gradients] = df.valueAndGrad(lossOf)(model);
        optimizer.apply(gradients, model);
        mean.update(loss);
      });
      model.step();
      for (const made of [model, optimizer, mean]) made[Symbol.dispose]();
      return model;
    };
    trial();
    const before = held();
    const model = trial();
    assert.deepEqual(held(), before);
    assertRefused(() => model.call(x), /used after it was disposed/, "FailedPrecondition");
    model.dispose();
  });

  it("leaves a learning rate that was given, and takes a layer that was never built", () => {
    const learningRate = df.variable(0.5);
    Object.assign(dense(), { optimizer: new nn.SGD({ learningRate }) }).dispose();
    assert.equal(learningRate.item(), 0.5);
  });
});
