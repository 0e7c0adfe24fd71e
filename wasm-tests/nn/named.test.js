// A module's variables by name.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import * as df from "defun";
import { readSafetensors, toSafetensors } from "defun/models";
import * as nn from "defun/nn";
import { assertRefused } from "../support/assertions.js";

const x = df.tensor([[1, 2]]);

function built() {
  const shared = new nn.Dense(2);
  const model = new nn.Sequential([shared, df.relu, new nn.Sequential([shared, new nn.RMSNorm()])]);
  model.call(x);
  return model;
}

describe("namedVariables and assignVariables", () => {
  it("carry a model's weights through a safetensors file", async () => {
    const [model, other] = [built(), built()];
    const named = nn.namedVariables(model);
    assert.deepEqual(Object.keys(named), [
      "layers.0.kernel",
      "layers.0.bias",
      "layers.2.layers.1.gamma",
    ]);
    nn.assignVariables(other, await readSafetensors(toSafetensors(named)));
    assert.deepEqual(other.layers[0].kernel.toArray(), model.layers[0].kernel.toArray());
    assertRefused(() => toSafetensors(model), /namedVariables/);
    assertRefused(() => toSafetensors(named, { metadata: { epoch: 3 } }), /3 for "epoch"/);
  });

  it("assign nothing unless each value fits", () => {
    const dense = new nn.Dense(1, { initializer: "ones" });
    assert.throws(() => nn.assignVariables(dense, {}), /no variables yet/);
    dense.call(x);
    const kernel = [[5], [6]];
    assertRefused(
      () => nn.assignVariables(dense, { kernel, bias: [1, 2] }),
      /"bias" is .* but its value/,
    );
    assertRefused(
      () => nn.assignVariables(dense, { kernel, b: [1] }),
      /no value for "bias", .* no variable "b"/,
    );
    assert.deepEqual(dense.kernel.toArray(), [[1], [1]]);
  });
});
