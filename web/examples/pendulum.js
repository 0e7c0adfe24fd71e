// An ODE solver that chooses its own steps, written as for plain numbers. Its
// gradient goes through the loop, and finds the damping of a pendulum from
// where it is seen to be.
import * as df from "defun";
import { plot } from "./lib/display.js";

const TOLERANCE = 1e-4;

// Heun's method. How far that is from Euler's tells the error of a step.
function angleAt(damping, end) {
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
    // The choice of a step is no part of the answer.
    h = df.stopGradient(h * Math.min(2, 0.9 * Math.sqrt(TOLERANCE / error)));
  }
  return angle;
}

const solve = df.fn(angleAt);
const seen = solve(df.tensor(0.3), df.tensor(2));

// Newton's method.
const improve = df.fn(function improve(damping) {
  "use autograph";
  const [angle, slope] = df.valueAndGrad(angleAt)(damping, df.tensor(2));
  return damping - (angle - seen) / slope;
});

let damping = df.tensor(1);
for (let i = 0; i < 6; i++) damping = improve(damping);
console.log("damping:", damping.item().toFixed(3));

const swing = plot("Angle", { xLabel: "time" });
for (let t = 0; t <= 20; t += 0.25) {
  swing.add(t, { angle: solve(damping, df.tensor(t)) });
}
console.log(`traces: ${solve.traceCount} and ${improve.traceCount}`);
