// MoveNet Lightning, a model of human pose by Google (Apache 2.0), as converted for TensorFlow.js by
// Vladimir Mandic; and a picture to try it on. Both are from his npm package `@vladmandic/human` (MIT).
export { movenetAddress, samplePicture } from "#human";
