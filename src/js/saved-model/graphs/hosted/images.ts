// Decoding and encoding images. As in TensorFlow, a decoder goes by the bytes, whatever its name.
import { DefunError, type DType, type Tensor } from "../../../index.js";
import { invalid, sizeOf } from "../../../internal.js";
import { fastPng } from "../../format/codecs.js";
import { typeName } from "../../format/dtypes.js";
import { decodeBmp } from "../../format/images/bmp.js";
import { decodeJpeg, surveyJpeg } from "../../format/images/jpeg.js";
import { encodeJpeg } from "../../format/images/jpeg-encoder.js";
import { checkPixels, type Picture } from "../../format/images/picture.js";
import { decodePng } from "../../format/images/png.js";
import { checkLimit } from "../../format/limits.js";
import type { RawTensor } from "../../format/values.js";
import type { ImportedNode } from "../imported-node.js";
import { integersOf, NO_BYTES, rawTensor, specWith, stringsOf } from "./elements.js";
import type { HostedNode, HostedOp, HostedOps } from "./hosted-op.js";

const MAGIC = { jpeg: "\xff\xd8\xff", png: "\x89PNG\r\n\x1a\n", gif: "GIF8", bmp: "BM" };

function formatOf(bytes: Uint8Array): string {
  const start = String.fromCharCode(...bytes.subarray(0, 8));
  const found = Object.entries(MAGIC).find(([, magic]) => start.startsWith(magic));
  if (found) return found[0];
  throw invalid(`the ${bytes.length} bytes are not those of a JPEG, PNG, GIF or BMP image`);
}

/** An attribute that must be one of some numbers, and is the first by default. */
function oneOf(node: ImportedNode, name: string, allowed: number[]): number {
  const value = node.int(name, allowed[0]);
  if (allowed.includes(value)) return value;
  throw invalid(`${name} must be one of ${allowed.join(", ")}, got ${value}`);
}

const typeOf = (node: ImportedNode, name: string) => {
  const { type } = node.attr(name);
  return type === undefined ? "uint8" : typeName(type);
};

/** The samples as uint8, as uint16 in an int32, or as floats from 0 to 1. */
function samplesAs(dtype: DType, { samples }: Picture): RawTensor["elements"] {
  const isWide = samples instanceof Uint16Array;
  if (dtype === "uint8") return samples as Uint8Array;
  if (dtype === "int32") return new Int32Array(samples).map((x) => (isWide ? x : 256 * x));
  const scale = Math.fround(1 / (isWide ? 65535 : 255));
  return new Float32Array(samples).map((x) => x * scale);
}

function cropped(picture: Picture, [top, left, height, width]: number[]): Picture {
  const fits = top + height <= picture.height && left + width <= picture.width;
  if (!fits || Math.min(top, left, height - 1, width - 1) < 0) {
    const image = `${picture.height} by ${picture.width}`;
    throw invalid(`the window [${[top, left, height, width]}] is not within an image of ${image}`);
  }
  const row = width * picture.channels;
  const samples = new Uint8Array(height * row);
  for (let y = 0; y < height; y++) {
    const start = ((top + y) * picture.width + left) * picture.channels;
    samples.set(picture.samples.subarray(start, start + row), y * row);
  }
  return { ...picture, height, width, samples };
}

/** `frames` says which images TensorFlow gives an axis of frames: all, none, or the GIFs. */
function decoder(node: ImportedNode, frames: boolean | "gif", formats: string[]): HostedNode {
  const channels = frames === true ? 3 : oneOf(node, "channels", [0, 1, 3, 4]);
  const type = typeOf(node, "dtype");
  const dtype = type === "uint16" ? "int32" : type === "uint8" ? type : "float32";
  const jpegOptions = {
    channels,
    ratio: oneOf(node, "ratio", [1, 2, 4, 8]),
    accurateDct: node.text("dct_method") === "INTEGER_ACCURATE",
    fancyUpsampling: node.attr("fancy_upscaling").b ?? true,
    allowTruncated: node.attr("try_recover_truncated").b ?? false,
  };

  function decode(bytes: Uint8Array, format: string): Picture {
    if (!formats.includes(format)) throw invalid(`it cannot read ${format}; DecodeImage can`);
    if (format === "jpeg") return decodeJpeg(bytes, jpegOptions);
    if (format === "png") return decodePng(bytes, channels, dtype === "uint8" ? 8 : 16);
    if (format === "bmp") return decodeBmp(bytes, channels);
    throw new DefunError("Unimplemented", "defun does not decode GIF; convert the image to PNG");
  }

  const dims = [...(frames === true ? [-1] : []), -1, -1, channels || -1];
  return {
    inputs: [specWith("string", [])],
    narrowOutput: type === "uint16" ? type : undefined,
    outputs: { image: specWith(dtype, frames === "gif" ? null : dims) },
    kernel(contents, window?: RawTensor) {
      const [bytes] = stringsOf(contents);
      const whole = decode(bytes, formatOf(bytes));
      const picture = window ? cropped(whole, integersOf(window)) : whole;
      const outer = frames === true ? [1] : [];
      const shape = [...outer, picture.height, picture.width, picture.channels];
      return [{ dtype, shape, elements: samplesAs(dtype, picture) }];
    },
  };
}

/** The image of [height, width, channels] that starts at element `start`. */
function pictureIn({ shape, elements }: RawTensor, allowed: number[], start = 0): Picture {
  const [height, width, channels] = shape.slice(-3);
  if (shape.length < 3 || !allowed.includes(channels)) {
    throw invalid(`expected [height, width, ${allowed.join(" or ")}], got [${shape}]`);
  }
  checkPixels(height, width);
  const own = (elements as Uint8Array).subarray(start, start + height * width * channels);
  const samples = own.BYTES_PER_ELEMENT === 1 ? own : new Uint16Array(own);
  return { height, width, channels, samples };
}

const pngEncoder: HostedOp = (node, images) => ({
  inputs: [specWith(typeOf(node, "T") === "uint8" ? "uint8" : "int32")],
  narrowInput: typeOf(node, "T") === "uint8" ? undefined : "uint16",
  outputs: { contents: specWith("string", images.dims?.slice(0, -3) ?? null) },
  kernel(input) {
    const batch = input.shape.slice(0, -3);
    const asked = node.int("compression", -1);
    const level = (asked < 0 ? 6 : Math.min(asked, 9)) as 0;
    const files = Array.from({ length: sizeOf(batch) }, (_, i) => {
      const start = i * sizeOf(input.shape.slice(-3));
      const { samples: data, ...sizes } = pictureIn(input, [1, 2, 3, 4], start);
      const depth = data instanceof Uint8Array ? 8 : 16;
      return fastPng.module.encode({ ...sizes, data, depth }, { zlib: { level } });
    });
    return [rawTensor("string", files, batch)];
  },
});

const LONGEST_JPEG_SIDE = 65500;
const LONGEST_XMP = 65504;

/** The file is always baseline, with the standard tables. That changes none of its pixels. */
const jpegEncoder = (node: ImportedNode, ...inputs: Tensor[]): HostedNode => ({
  inputs: [specWith("uint8", [-1, -1, -1]), specWith("int32", [])].slice(0, inputs.length),
  outputs: { contents: specWith("string", []) },
  kernel(image, given?: RawTensor) {
    const quality = given ? integersOf(given)[0] : node.int("quality", 95);
    if (quality < 0 || quality > 100)
      throw invalid(`quality must be from 0 to 100, got ${quality}`);
    const format = node.text("format");
    const picture = pictureIn(image, format === "" ? [1, 3] : [format === "rgb" ? 3 : 1]);
    const xmp = node.attr("xmp_metadata").s ?? NO_BYTES;
    checkLimit("a side", Math.max(picture.height, picture.width), LONGEST_JPEG_SIDE, "pixels");
    checkLimit("xmp_metadata", xmp.length, LONGEST_XMP);
    const unit = node.text("density_unit") === "cm" ? 2 : 1;
    const density = [unit, node.int("x_density", 300), node.int("y_density", 300)];
    const subsample = node.attr("chroma_downsampling").b ?? true;
    return [rawTensor("string", [encodeJpeg(picture, { quality, subsample, density, xmp })], [])];
  },
});

const INTERCHANGEABLE = ["jpeg", "png", "gif"];

export const images: HostedOps = {
  DecodeAndCropJpeg: (node) => ({
    ...decoder(node, false, ["jpeg"]),
    inputs: [specWith("string", []), specWith("int32", [4])],
  }),
  DecodeBmp: (node) => decoder(node, false, ["bmp"]),
  DecodeGif: (node) => decoder(node, true, INTERCHANGEABLE),
  DecodeImage: (node) =>
    decoder(node, (node.attr("expand_animations").b ?? true) && "gif", Object.keys(MAGIC)),
  DecodeJpeg: (node) => decoder(node, false, INTERCHANGEABLE),
  DecodePng: (node) => decoder(node, false, INTERCHANGEABLE),
  EncodeJpeg: (node, image) => jpegEncoder(node, image),
  EncodeJpegVariableQuality: (node, image, quality) => jpegEncoder(node, image, quality),
  EncodePng: pngEncoder,
  ExtractJpegShape(node) {
    const dtype = node.dtype("output_type", "int32");
    return {
      inputs: [specWith("string", [])],
      outputs: { image_shape: specWith(dtype, [3]) },
      kernel(contents) {
        const { height, width, components } = surveyJpeg(stringsOf(contents)[0]);
        return [rawTensor(dtype, [height, width, components])];
      },
    };
  },
};
