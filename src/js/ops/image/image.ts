// Images: pixels, boxes, warps and colour. The channels are the last axis.
export { cropAndResize, nonMaxSuppression, nonMaxSuppressionWithScores } from "./boxes.js";
export {
  adjustBrightness,
  adjustContrast,
  adjustHue,
  adjustSaturation,
  hsvToRgb,
  rgbToGrayscale,
  rgbToHsv,
} from "./color.js";
export { fromPixels, toPixels } from "./pixels.js";
export { transform } from "./transform.js";
