// `zip`: one element from each of several datasets at a time.
import { describe, flatten, invalid, isPlainObject, ops, unflatten } from "../internal.js";
import { addDatasetOp, type ElementSpec, type Recipe } from "./recipe.js";

/** `recipeOf` gives undefined for anything but a dataset. */
export function zipRecipe(
  datasets: unknown,
  recipeOf: (part: unknown) => Recipe | undefined,
): Recipe {
  const recipes: Recipe[] = [];
  const specsOf = (part: unknown): unknown => {
    const recipe = recipeOf(part);
    if (recipe) {
      recipes.push(recipe);
      return unflatten(recipe.layout.structure, recipe.layout.leaves);
    }
    if (Array.isArray(part)) return part.map(specsOf);
    if (!isPlainObject(part)) throw invalid(`zip: expected datasets, got ${describe(part)}`);
    // `recipes` must be in the order of the leaves, which for an object is that of its sorted keys.
    const keys = Object.keys(part);
    const specs = new Map([...keys].sort().map((key) => [key, specsOf(part[key])]));
    return Object.fromEntries(keys.map((key) => [key, specs.get(key)]));
  };
  const layout = flatten(specsOf(datasets), "leaves", "zip", "the datasets") as ElementSpec;
  if (recipes.length === 0) throw invalid("zip: there must be at least one dataset");
  const handles = () => recipes.map(({ emit }) => emit());
  return { layout, emit: () => addDatasetOp(ops._ZipDataset, handles())[0] };
}
