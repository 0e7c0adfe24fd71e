// A small model that Keras 3 has trained on the digits 0 to 4, in scripts/train-base-model.py.
export const baseModelAddress = new URL("./digits-0-to-4.keras", import.meta.url);
