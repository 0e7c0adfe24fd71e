// Keras's three formats, each of which has a configuration in JSON and weights.
import { DefunError } from "../../index.js";
import { invalid, isPlainObject } from "../../internal.js";
import {
  damaged,
  decoding,
  headText,
  type ModelFiles,
  type Numbers,
  type OtherFormats,
  parsing,
  reading as readFiles,
  wholeOf,
} from "../../saved-model/internal.js";
import type { Reader, Reading } from "../reader.js";
import { readJson } from "../read-json.js";
import { readWeights } from "../tfjs/weights.js";
import { buildModel, EXPORT } from "./build.js";
import type { Json } from "./config.js";
import { Hdf5Group } from "./hdf5.js";
import { byName, byOrder, byPath } from "./weights.js";

/** Opens an HDF5 file, and gives what `read` finds in it. */
async function inHdf5<T>(
  files: ModelFiles,
  path: string,
  read: (root: Hdf5Group) => T,
): Promise<T> {
  const file = await files.require(path, "its config.json and its weights");
  files.expect(file.size);
  const open = await Hdf5Group.opener();
  const bytes = await wholeOf(files.describe(path), file);
  try {
    return parsing(files.describe(path), () => read(open(bytes)));
  } catch (error) {
    throw path === files.main || !(error instanceof DefunError)
      ? error
      : await files.blame(path, file, error);
  }
}

export const readH5: Reader = async (reading) => {
  const { files } = reading;
  const [description, weights] = await inHdf5(files, files.main, (root) => {
    const [config] = root.texts("model_config") ?? [];
    if (config === undefined) {
      const hasWeights =
        root.list("layer_names").length > 0 || ["vars", "layers"].some((name) => root.has(name));
      const cure =
        'In Python, build the model, call load_weights, and then model.save("model.keras").';
      const what = hasWeights
        ? `has only a model's weights, and not its layers. ${cure}`
        : "is an HDF5 file with no Keras model in it";
      throw invalid(`${files.describe(files.main)} ${what}`);
    }
    const group = root.group("model_weights");
    const [version, backend] = ["keras_version", "backend"].map(
      (key) => (root.texts(key) ?? group.texts(key))?.[0],
    );
    return [{ config: decoding(() => JSON.parse(config)), version, backend }, group] as const;
  });
  return buildModel(reading, description, async () => byOrder(weights));
};

const [METADATA, WEIGHTS] = ["metadata.json", "model.weights.h5"];

/** A `.keras` file is a zip, so this gets the folder of its config.json. */
export const readKerasFolder: Reader = async (reading) => {
  const { files } = reading;
  const config = await readJson(files, files.main);
  const metadata = (await files.find(METADATA)) && (await readJson(files, METADATA));
  return buildModel(
    reading,
    { config, version: Object(metadata).keras_version ?? Object(config).keras_version },
    async () => {
      for (const other of (await files.find(WEIGHTS))
        ? []
        : ["model.weights.json", "model.weights.npz"]) {
        if (!(await files.find(other))) continue;
        throw new DefunError(
          "Unimplemented",
          `${files.describe(other)} holds weights in a form that defun does not read. ${EXPORT}`,
        );
      }
      return byPath(await inHdf5(files, WEIGHTS, (root) => root.datasets()));
    },
  );
};

// biome-ignore lint/suspicious/noControlCharactersInRegex: the pattern is of a binary file
export const ZIP_START = /^PK\x03\x04/;
const CONFIG = "config.json";

const IN_ARCHIVE: OtherFormats = {
  usualNames: [],
  recognises: () => false,
  async find(folder, paths) {
    if (paths.includes(CONFIG)) return [CONFIG];
    throw damaged(folder.describe(""), `it has no ${CONFIG}`);
  },
};

/** For a `.keras` file that was found among others, and so has not been unpacked. */
export const readKerasArchive: Reader = async (outer) => {
  const { files, options } = outer;
  const name = files.describe(files.main);
  const bytes = await wholeOf(name, await files.require(files.main));
  if (!ZIP_START.test(headText(bytes))) throw damaged(name, "it is no zip archive");
  const read = (inner: ModelFiles) => readKerasFolder({ ...outer, files: inner });
  const source = new Map([[files.main, bytes]]);
  return readFiles("load", source, { signal: options.signal }, read, IN_ARCHIVE);
};

/** TensorFlow.js writes a model as its topology, and its converter inside that. */
export function readLayersModel(
  reading: Reading,
  topology: Json,
  manifest: unknown,
): Promise<object> {
  const { files } = reading;
  const config = isPlainObject(topology.model_config) ? topology.model_config : topology;
  const description = { config, version: topology.keras_version, backend: topology.backend };
  return buildModel(reading, description, async () => {
    const weights = await readWeights(files, files.describe(files.main), manifest);
    const numeric = [...weights].filter(([, { dtype }]) => dtype !== "string");
    return byName(
      numeric.map(([name, { shape, elements }]) => ({
        name,
        shape,
        read: () => elements as Numbers,
      })),
    );
  });
}
