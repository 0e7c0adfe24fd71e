// The one bundle of this folder, so that `defun/models` shares its code and its state. The build links
// imports of the two interfaces below to it.
export * from "./index.js";
export * from "./internal.js";
