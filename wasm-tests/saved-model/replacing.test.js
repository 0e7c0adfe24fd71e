// A model that is replaced while it is read comes out as the old one or the new one, whole.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { after, before, describe, it } from "node:test";
import { promisify } from "node:util";
import * as df from "defun";
import { load, restore, save, toFiles } from "defun/saved-model";
import { collect } from "../support/garbage.js";
import { ROOT, scratch } from "../support/scratch.js";
import { assertRejected, DATA, MODEL } from "./support.js";
import { version, versionIn } from "./versions.js";

/** Calls `read` before, all through and after `saveAll`, and gives its distinct results. */
async function seenDuring(saveAll, read) {
  const seen = new Set([await read()]);
  let isDone = false;
  const saved = saveAll().finally(() => (isDone = true));
  await Promise.all([
    saved,
    (async () => {
      while (!isDone) seen.add(await read());
    })(),
  ]);
  return [...seen.add(await read())].sort();
}

describe("in a folder", () => {
  async function saveInTurn(folder) {
    const models = [version(1), version(2)];
    for (let i = 1; i <= 25; i++) await save(models[i % 2], folder);
  }

  it("load gives one version while this process saves", async () => {
    const folder = scratch();
    await save(version(1), folder);
    assert.deepEqual(
      await seenDuring(
        () => saveInTurn(folder),
        () => versionIn(folder),
      ),
      [1, 2],
    );
  });

  it("and so does restore", async () => {
    const folder = scratch();
    await save(version(1), folder);
    const target = { factor: df.variable(0), fixed: df.tensor(0) };
    const seen = await seenDuring(
      () => saveInTurn(folder),
      async () => {
        await restore(target, folder);
        return `${target.factor.item()} ${target.fixed.item()}`;
      },
    );
    assert.deepEqual(seen, ["1 1", "2 2"]);
  });

  it("load gives one version while two other processes save", async () => {
    const folder = scratch();
    await save(version(1), folder);
    // Each waits for the other, so that their saves overlap.
    const started = scratch();
    const program = `
      import fs from "node:fs";
      import { save } from "defun/saved-model";
      import { version } from "./wasm-tests/saved-model/versions.js";
      const [folder, started, n] = process.argv.slice(1);
      const model = version(Number(n));
      fs.writeFileSync(started + "/" + n, "");
      while (fs.readdirSync(started).length < 2) await new Promise((go) => setTimeout(go, 5));
      for (let i = 0; i < 40; i++) await save(model, folder);`;
    const savers = ["2", "3"].map((n) =>
      promisify(execFile)(
        process.execPath,
        ["--input-type=module", "-e", program, folder, started, n],
        { cwd: ROOT },
      ),
    );
    await seenDuring(
      () => Promise.all(savers),
      () => versionIn(folder),
    );
    assert.ok((await versionIn(folder)) > 1);
    assert.deepEqual(fs.readdirSync(folder), ["assets", MODEL, "variables"]);
  });

  it("load gives one version, at whichever of its steps another process commits", async (t) => {
    const next = await toFiles(version(2));
    const found = [];
    for (let step = 0; found.at(-1) !== 1; step++) {
      const folder = scratch();
      await save(version(1), folder);
      const { openSync } = fs;
      const commit = (...args) => {
        t.mock.restoreAll();
        for (const [name, bytes] of next) {
          const file = path.join(folder, ".defun-pending", name);
          fs.mkdirSync(path.dirname(file), { recursive: true });
          fs.writeFileSync(file, bytes);
        }
        return openSync(...args);
      };
      t.mock.method(fs, "openSync").mock.mockImplementationOnce(commit, step);
      found.push(await versionIn(folder));
      t.mock.restoreAll();
    }
    // Past the last file that it opens, nothing is committed.
    assert.deepEqual(found, [...Array(next.size).fill(2), 1]);
  });

  it("a save waits while another holds the lock", async () => {
    const folder = scratch();
    await save(version(1), folder);
    const lock = fs.mkdtempSync(path.join(folder, ".defun-lock-"));
    const saving = save(version(2), folder);
    for (let i = 0; i < 10; i++) assert.equal(await versionIn(folder), 1);
    fs.rmdirSync(lock);
    await saving;
    assert.equal(await versionIn(folder), 2);
  });
});

describe("on a server", () => {
  /** Gives the bytes of a file, if there are any, from its path and the request's number. */
  let answer;
  let requests;
  let sendsEtags = false;
  const server = http.createServer((request, response) => {
    const name = request.url.replace("/m/", "");
    const bytes = answer(name, requests.push(name) - 1, request.headers);
    if (bytes && sendsEtags)
      response.setHeader("ETag", `"${createHash("sha1").update(bytes).digest("hex")}"`);
    response.writeHead(bytes ? 200 : 404).end(bytes);
  });
  const serving = (how) => {
    [answer, requests] = [how, []];
    return `http://127.0.0.1:${server.address().port}/m/`;
  };
  before(() => once(server.listen(0, "127.0.0.1"), "listening"));
  after(() => server.close().closeAllConnections());

  for (const [what, inGraph, etags] of [
    ["a model", undefined, false],
    ["a model with ETags", undefined, true],
    ["a model whose graph stays the same", 0, false],
  ]) {
    it(`${what} may be replaced before any request`, async () => {
      sendsEtags = etags;
      const [old, next] = await Promise.all([1, 2].map((n) => toFiles(version(n, inGraph))));
      const held = await collect();
      // For `gap` requests there are no files, as while `save` moves them.
      for (const gap of [0, 1]) {
        for (let at = 0; at < old.size; at++) {
          const url = serving((name, i) =>
            (i < at ? old : i < at + gap ? undefined : next)?.get(name),
          );
          assert.equal(await versionIn(url), 2);
        }
      }
      assert.deepEqual(await collect(), held);
    });
  }

  it("a cache may hold any one file of an older model", async () => {
    const [old, next] = await Promise.all([1, 2].map((n) => toFiles(version(n))));
    for (const stale of old.keys()) {
      const url = serving((name, _, headers) =>
        (name === stale && !headers["cache-control"] ? old : next).get(name),
      );
      assert.equal(await versionIn(url), 2);
    }
  });

  it("the weights of a model that stays are fetched once", async () => {
    const files = await toFiles(version(1));
    assert.equal(await versionIn(serving((name) => files.get(name))), 1);
    assert.equal(requests.filter((name) => name === DATA).length, 1);
  });

  describe("with Last-Modified and no ETag", () => {
    const HOUR = 3_600_000;
    const dateOf = (age) => new Date(Date.now() - age).toUTCString();

    /** Answers as to another origin. `find` gives files and their date. Gives the bodies read. */
    function mockFetch(t, find) {
      const read = [];
      let count = 0;
      globalThis.fetch.mock?.restore();
      t.mock.method(globalThis, "fetch", async (url) => {
        const name = url.pathname.replace("/m/", "");
        const [files, date] = find(count++);
        const bytes = files.get(name);
        if (!bytes) return new Response(null, { status: 404 });
        const pull = (body) => {
          read.push(name);
          body.enqueue(bytes);
          body.close();
        };
        return new Response(new ReadableStream({ pull }, { highWaterMark: 0 }), {
          headers: { "Last-Modified": date, "Content-Length": bytes.length },
        });
      });
      return read;
    }

    it("each file of a model that stays is downloaded once", async (t) => {
      const served = [await toFiles(version(1)), dateOf(HOUR)];
      const read = mockFetch(t, () => served);
      assert.equal(await versionIn(serving()), 1);
      assert.deepEqual(read.sort(), [...served[0].keys()].sort());
    });

    for (const [when, ages] of [
      ["long after it was written", [2 * HOUR, HOUR]],
      ["in the second in which it was written", [0, 0]],
    ]) {
      it(`a model may be replaced ${when}`, async (t) => {
        const now = Date.now();
        t.mock.method(Date, "now", () => now);
        const dates = ages.map(dateOf);
        const models = await Promise.all([1, 2].map((n) => toFiles(version(n))));
        for (let at = 0; at < models[0].size; at++) {
          const versionAt = (i) => Number(i >= at);
          mockFetch(t, (i) => [models[versionAt(i)], dates[versionAt(i)]]);
          assert.equal(await versionIn(serving()), 2);
        }
      });
    }
  });

  it("a model that never stays gives an error that says so", async () => {
    const files = await toFiles(version(1));
    const url = serving((name, i) =>
      name.startsWith("assets") ? Buffer.from(`${i}`) : files.get(name),
    );
    await assertRejected(load(url), /\/m\/ was replaced each time/, "FailedPrecondition");
  });
});
