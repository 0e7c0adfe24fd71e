// Each run takes 50 steps, from the last checkpoint, even after Stop or a
// reload: the weights, Adam's state and the random state wait in IndexedDB.
import * as df from "defun";
import * as nn from "defun/nn";
import { restore, toFiles } from "defun/saved-model";
import { button } from "./lib/display.js";

const STEPS = 50;
const SAVE_EVERY = 10;
const LEARNING_RATE = 0.02;

/** Makes one request of the store. Node has none, so there it gives nothing. */
function inStore(ask) {
  return new Promise((resolve, reject) => {
    if (!globalThis.indexedDB) return resolve();
    const opening = indexedDB.open("resume-training");
    opening.onerror = () => reject(opening.error);
    opening.onupgradeneeded = () => opening.result.createObjectStore("files");
    opening.onsuccess = () => {
      const transaction = opening.result.transaction("files", "readwrite");
      const request = ask(transaction.objectStore("files"));
      transaction.oncomplete = () => resolve(request.result);
      transaction.onabort = () => reject(transaction.error);
      opening.result.close();
    };
  });
}

const model = new nn.Sequential([
  new nn.Dense(16, { activation: "tanh" }),
  new nn.Dense(1),
]);
const optimizer = new nn.Adam({ learningRate: LEARNING_RATE });

let isWanted = true;
button("Start over", async () => {
  isWanted = false;
  await inStore((store) => store.delete("latest"));
  console.log("The checkpoint is gone. The next run starts from step 0.");
});

// The layers are not built yet. They take their weights when they are.
const files = await inStore((store) => store.get("latest"));
if (files) await restore({ model, optimizer }, files);
// The checkpoint has a learning rate too, which would hide an edit above.
optimizer.learningRate.assign(LEARNING_RATE);

const step = df.fn(function step() {
  const x = df.random.uniform([64, 1], { min: -3, max: 3 });
  const lossOf = () => nn.meanSquaredError(x.sin(), model.call(x));
  const [loss, gradients] = df.valueAndGrad(lossOf)(model);
  optimizer.apply(gradients, model);
  return loss;
});

const isSound = (x) => x.isFinite().all().item();

for (let i = 1; i <= STEPS && isWanted; i++) {
  const loss = step();
  if (i % SAVE_EVERY > 0 && i < STEPS) continue;
  // A run that has diverged must not replace a good checkpoint.
  if (![loss, ...model.variables].every(isSound)) {
    throw new Error("Training diverged, and was not saved. Mend the code, or start over.");
  }
  const saved = await toFiles({ model, optimizer });
  if (isWanted) await inStore((store) => store.put(saved, "latest"));
  console.log(`step ${optimizer.iterations.item()}:`, loss.item().toFixed(4));
}
if (isWanted) console.log("Run it again to go on.");
