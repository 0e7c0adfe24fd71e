import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { inspect } from "node:util";
import * as df from "defun";
import { load, restore, toFiles, toZip } from "defun/saved-model";
import { tarGz } from "./archives.js";
import { below, serve } from "./server.js";
import { assertRejected, MODEL, scaler } from "./support.js";

const files = await toFiles(scaler(2));
const factorIn = async (source, options) => (await load(source, options)).scale(1).item();
const failure = (promise) => promise.then(assert.fail, (error) => error);

describe("the option fetch", () => {
  it("makes every request, and so can add headers", async (t) => {
    const origin = await serve(t, (path, { headers }) =>
      headers.authorization === "Bearer key" ? below("/m/", files)(path) : [401],
    );
    const authorized = (url, init) =>
      fetch(url, { ...init, headers: { authorization: "Bearer key" } });
    assert.equal(await factorIn(`${origin}/m`, { fetch: authorized }), 2);
    const root = scaler(0);
    await restore(root, `${origin}/m`, { fetch: authorized });
    assert.equal(root.factor.item(), 2);
    await assertRejected(load(`${origin}/m`), /answered 401 Unauthorized/, "NotFound");
  });

  it("may answer by itself, for any scheme", async (t) => {
    const global = t.mock.method(globalThis, "fetch", assert.fail);
    const cached = (url) => {
      const bytes = files.get(url.replace("cache://models/m/", ""));
      return new Response(bytes, { status: bytes ? 200 : 404 });
    };
    assert.equal(await factorIn("cache://models/m", { fetch: cached }), 2);
    assert.equal(global.mock.callCount(), 0);
  });

  it("must be a function that gives a response", async () => {
    await assertRejected(load(files, { fetch: {} }), /fetch must be a function/);
    await assertRejected(load("mock://m/a.zip", { fetch() {} }), /must give a Response/);
  });
});

describe("an address", () => {
  it("may have an object's whole name as its last part, as Firebase's do", async (t) => {
    const origin = await serve(t, (path, { url }) => {
      const [, name] = /^\/v0\/b\/app\/o\/([^/]+)$/.exec(path) ?? [];
      if (!name || !url.endsWith("?alt=media&token=t")) return [400];
      return files.get(decodeURIComponent(name).replace("a b/m/", ""));
    });
    for (const name of ["a%20b%2Fm%2Fsaved_model.pb", "a%20b%2Fm", "a%20b%2fm%2f", MODEL]) {
      assert.equal(await factorIn(`${origin}/v0/b/app/o/${name}?alt=media&token=t`), 2);
    }
  });

  it("may have an encoded slash in the name of a folder", async (t) => {
    const origin = await serve(t, (path) => files.get(path.replace("/refs%2Fpr%2F1/", "")));
    assert.equal(await factorIn(`${origin}/refs%2Fpr%2F1`), 2);
    assert.equal(await factorIn(`${origin}/refs%2Fpr%2F1/${MODEL}`), 2);
  });

  it("may be a hub's, which redirects to an archive and refuses all else", async (t) => {
    const archive = await tarGz(files);
    const origin = await serve(t, (path, { url }) => {
      if (url === "/net/1?tf-hub-format=compressed") return [302, "", { location: "/blob" }];
      return path === "/blob" ? archive : [403];
    });
    const seen = [];
    const onProgress = (progress) => seen.push(progress);
    assert.equal(await factorIn(`${origin}/net/1?tf-hub-format=compressed`, { onProgress }), 2);
    assert.deepEqual([seen[0].loaded, seen.at(-1).loaded], [0, archive.length]);
    assert.ok(seen.every(({ total }) => total === archive.length));
  });

  it("may have a user and a password", async (t) => {
    const expected = `Basic ${Buffer.from("me:pä@ss").toString("base64")}`;
    const origin = await serve(t, (path, { headers }) =>
      headers.authorization === expected ? below("/m/", files)(path) : [401],
    );
    assert.equal(await factorIn(`${origin.replace("//", "//me:pä%40ss@")}/m`), 2);
  });
});

describe("an error", () => {
  it("gives the status that the server gave", async (t) => {
    const origin = await serve(t, (path) => {
      if (path === "/expired") return [403];
      if (path.startsWith("/busy")) return [503];
      if (path.includes("/half/variables")) return [429];
      return below("/half/", files)(path);
    });
    await assertRejected(load(`${origin}/expired?sig=1`), /expired could not .* 403/, "NotFound");
    await assertRejected(load(`${origin}/busy/`), /answered 503/, "FailedPrecondition");
    await assertRejected(load(`${origin}/half`), /variables\.index could not .* 429/, "NotFound");
    await assertRejected(load(`${origin}/none.zip`), /none\.zip was not found \(404\)/, "NotFound");
  });

  it("gives the status of a main file that is not the first to be tried", async (t) => {
    for (const [status, others] of [
      [401, 404],
      [403, 404],
      [429, 403],
      [500, 404],
    ]) {
      const origin = await serve(t, (path) => [path.endsWith(".pbtxt") ? status : others]);
      const { message } = await failure(load(`${origin}/m`));
      assert.match(message, new RegExp(`saved_model.pbtxt could not .* answered ${status}`));
    }
  });

  it("keeps no cause that may hold the headers of the request", async (t) => {
    const failing = () => Promise.reject(Object.assign(new Error("reset"), { headers: "SECRET" }));
    const origin = await serve(t, () => undefined);
    const ofOwnFetch = await failure(load(`${origin}/m`, { fetch: failing }));
    t.mock.method(globalThis, "fetch", failing);
    const ofPassword = await failure(load(`${origin.replace("//", "//:hunter2@")}/m`));
    for (const error of [ofOwnFetch, ofPassword]) {
      assert.match(error.message, /could not be fetched \(reset\)/);
      assert.doesNotMatch(inspect(error, { depth: 9 }), /SECRET/);
    }
    assert.equal((await failure(load(`${origin}/m`))).cause.message, "reset");
  });

  it("never has a password or a token, even where it is printed whole", async (t) => {
    const origin = await serve(t, (path) => (path.startsWith("/denied") ? [401] : undefined));
    const secret = (path) => `${origin.replace("//", "//me:hunter2@")}${path}?token=SECRET#SECRET`;
    const throwing = (message) => ({
      fetch(url) {
        throw new Error(message(url), { cause: { url } });
      },
    });
    for (const loading of [
      () => load(secret("/denied")),
      () => load(secret("/none")),
      () => load(secret("/none.zip")),
      () =>
        load(
          secret("/m"),
          throwing((url) => `request to ${url} failed`),
        ),
      () =>
        load(
          secret("/m"),
          throwing(() => "the token SECRET has expired"),
        ),
      () =>
        load(
          `${origin}/m`,
          throwing(() => '"Bearer SECRET\n" is an invalid header value'),
        ),
      () => load("https://me:hunter2@[broken/m?token=SECRET"),
      () => load("s3://me:hunter2@bucket/m?token=SECRET"),
      () => load("s3://me:hunter2@bucket/m?mail=a@b&token=SECRET"),
      () => load("s3://me:/hunter2@bucket/m"),
      () => load("file://me:hunter2@none/m?token=SECRET"),
      () => load(new URL("file://none/m?token=SECRET")),
      // This is what a browser makes of an address that lacks its scheme.
      () =>
        load(
          new URL("me:hunter2@none/m?token=SECRET"),
          throwing(() => "no such scheme"),
        ),
    ]) {
      const error = await failure(loading());
      assert.ok(error instanceof df.DefunError);
      assert.doesNotMatch(inspect(error, { depth: 9 }), /hunter2|SECRET/);
    }
  });
});

it("an address with no scheme is a path, and is repeated without its secrets", async () => {
  for (const [given, shown] of [
    ["/none/m?token=SECRET", "/none/m?..."],
    ["none:8080/m?mail=a@b&token=SECRET", "none:8080/m?..."],
    ["none?mail=a@b&token=SECRET", "none?..."],
    ["//none/m#SECRET", "//none/m#..."],
    ["//me:SECRET@none/m", "//...@none/m"],
    ["me:SE/C?RET@none/m?token=SECRET", "...@none/m?..."],
    ["SECRET@none/m", "...@none/m"],
    ["none/@scope/m@2", "none/@scope/m@2"],
    ["c:\\none\\@scope", "c:\\none\\@scope"],
  ]) {
    const { message } = await failure(load(given));
    assert.equal(message.split(" does not exist. It was read as a path on disk")[0], shown);
  }
});

describe("a web page in the place of a vocabulary", async () => {
  const tags = "<!doctype html>\n<html>\n<body>\n</body>\n</html>";
  const model = await toFiles({ tags: df.lookupTable({ text: tags }) });
  const serving = (t, asset) =>
    serve(t, (path) => (path.includes("assets") ? asset : below("/m/", model)(path)));

  it("is known by its content type, however it starts", async (t) => {
    const origin = await serving(t, [
      200,
      "Not found",
      { "content-type": "text/html; charset=utf-8" },
    ]);
    await assertRejected(load(`${origin}/m`), /assets\/.* is an HTML page/, "DataLoss");
  });

  it("is not seen in a vocabulary of tags", async (t) => {
    const origin = await serving(t, [200, tags, { "content-type": "text/plain" }]);
    for (const source of [`${origin}/m`, model]) {
      assert.equal((await load(source)).tags.lookup("<body>").item(), 2n);
    }
  });
});

it("a server that calls everything HTML still serves a model", async (t) => {
  const zip = await toZip(scaler(3));
  const origin = await serve(t, (path) => {
    const bytes = path === "/zip" ? zip : below("/m/", files)(path);
    return [200, bytes ?? "<p>Home</p>", { "content-type": "text/html" }];
  });
  assert.deepEqual([await factorIn(`${origin}/m`), await factorIn(`${origin}/zip`)], [2, 3]);
});
