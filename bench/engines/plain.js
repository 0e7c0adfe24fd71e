// The loops that one would write by hand, for the workloads where that is natural.
import { GELU, PENDULUM } from "../workloads.js";

export function start() {}

/** A process runs one workload, so `formula` is inlined. */
const elementwise =
  (formula) =>
  ({ size, inputs: [{ values }] }) =>
  () => {
    const result = new Float32Array(values.length);
    for (let i = 0; i < values.length; i++) result[i] = formula(values[i], size);
    return result;
  };

export const programs = {
  call: elementwise((x) => x * 2 + 1),

  chain: elementwise((x, { steps }) => {
    for (let i = 0; i < steps; i++) x = Math.tanh(0.9 * x + 0.1);
    return x;
  }),

  loop:
    ({ size, inputs }) =>
    () => {
      const { dt, gravity } = PENDULUM;
      let angle = inputs[0].values[0];
      let speed = inputs[1].values[0];
      for (let i = 0; i < size.steps; i++) {
        speed -= gravity * dt * Math.sin(angle);
        angle += dt * speed;
      }
      return Float32Array.of(angle, speed);
    },

  gelu: elementwise((x) => 0.5 * x * (1 + Math.tanh(GELU.scale * (x + GELU.cubic * x * x * x)))),
};
