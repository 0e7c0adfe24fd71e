// A dataset for each device: a generator that fetches the device's share of a pass, on that device.
import { type Tensor, tensor } from "../index.js";
import { apply, existingDevices, onDevice, ops, unflatten } from "../internal.js";
import { functionsRecipe } from "./generators.js";
import { addClose, addIterator, addNext } from "./iterator.js";
import { addStage, type Recipe } from "./stages.js";

export function shardRecipes({ layout, emit }: Recipe, devices: readonly string[]): Recipe[] {
  const names = existingDevices("distribute", devices);
  const dealer = apply(ops._MultiDeviceIterator, []);
  return names.map((device, index) => {
    const place = [names.length, index].map((n) => tensor(BigInt(n)));
    const recipe = functionsRecipe<Tensor>({
      init: () => addIterator(addStage(ops._ShardDataset, [emit(), dealer, ...place])[0], false),
      next(iterator) {
        const leaves = onDevice(device, () => addNext(iterator, layout));
        return unflatten(layout.structure, leaves);
      },
      finalize: addClose,
    });
    return { ...recipe, device };
  });
}
