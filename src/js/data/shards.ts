// `distribute`: for each device, a generator dataset that reads its shard on that device.
import { type Tensor, tensor } from "../index.js";
import { apply, existingDevices, onDevice, ops, unflatten } from "../internal.js";
import { functionsRecipe } from "./generators.js";
import { addClose, addIterator, addNext } from "./iterator.js";
import { addDatasetOp, type Recipe } from "./recipe.js";

export function shardRecipes({ layout, emit }: Recipe, devices: readonly string[]): Recipe[] {
  const names = existingDevices("distribute", devices);
  const multiDeviceIterator = apply(ops._MultiDeviceIterator, []);
  return names.map((device, index) => {
    const shard = [names.length, index].map((n) => tensor(BigInt(n)));
    const recipe = functionsRecipe<Tensor>({
      init: () =>
        addIterator(
          addDatasetOp(ops._ShardDataset, [emit(), multiDeviceIterator, ...shard])[0],
          false,
        ),
      next(iterator) {
        const leaves = onDevice(device, () => addNext(iterator, layout));
        return unflatten(layout.structure, leaves);
      },
      finalize: addClose,
    });
    return { ...recipe, device };
  });
}
