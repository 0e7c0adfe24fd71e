/** @import { Gpu } from "defun/webgpu" */

/** What the playground's switch says, for `runAsync` and `fit`: "cpu:0" or "gpu:0". In Node, the first. */
export let device = "cpu:0";

/**
 * What `startGpu` gave, if the switch says GPU. Await its `sync()` before reading what was trained there.
 * @type {Gpu | undefined}
 */
export let gpu;

/** @param {Gpu} started */
export function setGpu(started) {
  gpu = started;
  device = "gpu:0";
}
