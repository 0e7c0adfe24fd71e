// Where a manifest says that a shard is. TensorFlow.js joins the path to the model's folder as it is
// written, so on a disk it is a file's name, and on a server the end of an address.
import { invalid } from "../../internal.js";
import { Malformed, staysInside, withoutSecrets } from "../../saved-model/internal.js";

export interface ShardPath {
  path: string;
  query?: string;
}

function fromAddress(address: string): ShardPath {
  const [, path, query] = /^([^?#]*)\??([^#]*)/.exec(address)!;
  try {
    return { path: decodeURIComponent(path), query };
  } catch {
    // A percent sign that starts no escape is part of the name.
    return { path, query };
  }
}

/** `file` is what messages call the one that has the manifest. */
export function shardPath(file: string, written: unknown, isServed: boolean): ShardPath {
  if (typeof written !== "string") throw new Malformed("the path of a shard is no string");
  const relative = written.replace(/^(\.\/)+/, "");
  const shard = isServed ? fromAddress(relative) : { path: relative };
  if (staysInside(shard.path)) return shard;
  throw invalid(
    `${file} names the shard ${JSON.stringify(withoutSecrets(written))}, which leads outside its ` +
      "folder, where defun reads nothing. Put the shard beside it, and change its path in the " +
      "weightsManifest.",
  );
}
