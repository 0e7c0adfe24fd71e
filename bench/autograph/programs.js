// The playground's three AutoGraph examples, each beside the graph that one would write by hand.
import * as df from "defun";
import * as nn from "defun/nn";

function mandelbrot() {
  const [WIDTH, HEIGHT] = [420, 240];
  const converted = (re, im, limit) => {
    "use autograph";
    let [x, y, turns] = [0, 0, 0];
    for (let i = 0; i < limit; i++) {
      const [xx, yy] = [x * x, y * y];
      turns += xx + yy < 4 ? 1 : 0;
      [x, y] = [xx - yy + re, 2 * x * y + im];
    }
    return turns;
  };
  const byHand = (re, im, limit) => {
    const zero = df.zeros([HEIGHT, WIDTH]);
    const step = (i, x, y, turns) => {
      const [xx, yy] = [x.square(), y.square()];
      const inside = xx.add(yy).less(4).cast("float32");
      return [i.add(1), xx.sub(yy).add(re), x.mul(y).mul(2).add(im), turns.add(inside)];
    };
    return df.whileLoop((i) => i.less(limit), step, [df.tensor(0), zero, zero, zero])[3];
  };
  const re = df.linspace(-2.5, 1.3, WIDTH);
  const im = df.linspace(1.1, -1.1, HEIGHT).expandDims(1);
  return { converted, byHand, args: [re, im, df.tensor(200)] };
}

function ode() {
  const TOLERANCE = 1e-4;
  const converted = (damping, end) => {
    "use autograph";
    const force = (angle, speed) => -Math.sin(angle) - damping * speed;
    let [angle, speed, t, h] = [2.5, 0, 0, 0.1];
    while (t < end) {
      h = Math.min(h, end - t);
      const pull = force(angle, speed);
      const change = force(angle + h * speed, speed + h * pull) - pull;
      const error = (h / 2) * (Math.abs(h * pull) + Math.abs(change));
      if (error <= TOLERANCE) {
        angle += h * (speed + (h / 2) * pull);
        speed += h * (pull + change / 2);
        t += h;
      }
      h = df.stopGradient(h * Math.min(2, 0.9 * Math.sqrt(TOLERANCE / error)));
    }
    return angle;
  };
  const byHand = (damping, end) => {
    const force = (angle, speed) => angle.sin().neg().sub(damping.mul(speed));
    const step = (angle, speed, t, wanted) => {
      const h = wanted.minimum(end.sub(t));
      const pull = force(angle, speed);
      const change = force(angle.add(h.mul(speed)), speed.add(h.mul(pull))).sub(pull);
      const error = h.div(2).mul(h.mul(pull).abs().add(change.abs()));
      const next = df.cond(
        error.lessEqual(TOLERANCE),
        () => [
          angle.add(h.mul(speed.add(h.div(2).mul(pull)))),
          speed.add(h.mul(pull.add(change.div(2)))),
          t.add(h),
        ],
        () => [angle, speed, t],
      );
      return [...next, h.mul(df.div(TOLERANCE, error).sqrt().mul(0.9).minimum(2)).stopGradient()];
    };
    return df.whileLoop((_angle, _speed, t) => t.less(end), step, [2.5, 0, 0, 0.1])[0];
  };
  return { converted, byHand, args: [df.tensor(0.3), df.tensor(10)] };
}

function odeGradient() {
  const { converted, byHand, args } = ode();
  return { converted: df.grad(converted), byHand: df.grad(byHand), args };
}

function gru() {
  const embed = new nn.Embedding(20, 16);
  const cell = new nn.GRU(96, { returnSequences: true, returnState: true });
  const predict = new nn.Dense(20);
  const model = (ids, initialState) => {
    const [outputs, state] = cell.call(embed.call(ids), { initialState });
    return { logits: predict.call(outputs), state };
  };
  const converted = (prompt, length, temperature) => {
    "use autograph";
    let { logits, state } = model(prompt.expandDims(0));
    let last = logits[0].at(-1);
    let written = df.tensorArray(df.spec([], "int32"));
    while (written.size() < length) {
      const id = df.random.categorical(last.expandDims(0) / temperature);
      ({ logits, state } = model(id, state));
      last = logits[0][0];
      written = written.push(id[0][0]);
    }
    return written.stack();
  };
  const byHand = (prompt, length, temperature) => {
    const step = ({ logits, state }, written) => {
      const last = logits.gather(logits.dim(1).sub(1), { axis: 1 });
      const id = df.random.categorical(last.div(temperature));
      return [model(id, state), written.push(id.reshape([]))];
    };
    const start = [model(prompt.expandDims(0)), df.tensorArray(df.spec([], "int32"))];
    return df.whileLoop((_, written) => written.size().less(length), step, start)[1].stack();
  };
  // So cold that both draw the likeliest letter.
  const args = [[1, 2, 3, 4], 200].map((value) => df.tensor(value, { dtype: "int32" }));
  return { converted, byHand, args: [...args, df.tensor(1e-9)] };
}

export const programs = { mandelbrot, ode, "ode gradient": odeGradient, "gru sampling": gru };
