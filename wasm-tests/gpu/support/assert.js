// `node:assert/strict`, for a page.
// biome-ignore lint/style/useNodejsImportProtocol: this is the package of that name
import assert from "assert";

export default assert.strict;
