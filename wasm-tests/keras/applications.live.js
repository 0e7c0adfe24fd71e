// The families of keras.applications, with random weights, from Keras 2 as .h5 and from Keras 3 as .keras.
import { scratch } from "../support/scratch.js";
import { python } from "../tensorflow/python.js";
import { compareAll } from "./compare.js";

const folder = scratch();
python("../keras/record.py", folder, "--applications");
compareAll(folder);
