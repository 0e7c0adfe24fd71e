// A lock on a folder, between processes and threads. Node has no flock, so each contender makes an
// entry of its own in the folder, and goes on only if it then sees no other.
import { sleep } from "./files.js";
import { namesIn, statsOf, type System } from "./node.js";

export const LOCK = ".defun-lock-";

/** The lock is held for a few renames, so an entry this old is that of a process that was killed. */
const EXPIRY_NS = 10_000_000_000n;
const MOST_BACKOFF_MS = 50;

/** Whether `own` is the only live entry. Ages are by the file system's clock, not this machine's. */
function isAlone(system: System, folder: string, own: string): boolean {
  const now = system.fs.statSync(own, { bigint: true }).mtimeNs;
  return namesIn(system, folder).every((name) => {
    const entry = system.path.join(folder, name);
    const stats = name.startsWith(LOCK) && entry !== own && statsOf(system, entry);
    if (!stats) return true;
    const age = now - stats.mtimeNs;
    if (-EXPIRY_NS < age && age < EXPIRY_NS) return false;
    system.fs.rmSync(entry, { recursive: true, force: true });
    return true;
  });
}

/** Calls `action`, which must be short and synchronous, with the lock on `folder` held. */
export async function withLock<T>(system: System, folder: string, action: () => T): Promise<T> {
  for (;;) {
    const own = system.fs.mkdtempSync(system.path.join(folder, LOCK));
    try {
      if (isAlone(system, folder, own)) return action();
    } finally {
      system.fs.rmSync(own, { recursive: true, force: true });
    }
    await sleep(Math.random() * MOST_BACKOFF_MS);
  }
}
