// How the build finds or installs Emscripten, on machines made of fake tools.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { attempt, ROOT, run, scratch, writeFiles } from "../support/scratch.js";

const REAL_TOOLS = ["bash", "dirname", "mkdir", "rm", "cat", "cp", "touch"];
const realPaths = run(ROOT, ["bash", "-c", `type -P ${REAL_TOOLS.join(" ")}`])
  .trim()
  .split("\n");

const fake = (body) => `#!/bin/sh\necho "\${0##*/} $*" >> "$HOME/calls"\n${body}\n`;
const emcc = (version) => `#!/bin/sh\necho ${version}\n`;
const FAILS = fake("exit 1");
const CONDA = fake(`
  while [ "$1" != --prefix ]; do shift; done
  echo "progress, on stdout"
  mkdir -p "$2/conda-meta" && touch "$2/conda-meta/emscripten-4.0.9-build_0.json"`);
const GIT = fake(`
  for target; do :; done
  mkdir -p "$target" && cp "$HOME/emsdk" "$target"`);
const EMSDK = fake(`[ "$1" = install ] || touch "$(dirname "$0")/.emscripten"`);

/** A home directory whose PATH has only `tools` and a few basic programs. */
function machine(tools) {
  const home = scratch({ calls: "", emsdk: EMSDK });
  const bin = scratch(tools);
  for (const file of realPaths) fs.symlinkSync(file, path.join(bin, path.basename(file)));
  return {
    bin,
    home,
    conda: `${home}/.cache/defun/emscripten-4.0.9`,
    emsdk: `${home}/.cache/defun/emsdk-4.0.9`,
    find: (env) =>
      attempt(ROOT, ["bash", "scripts/find-emscripten.sh"], { PATH: bin, HOME: home, ...env }),
    calls: () => fs.readFileSync(`${home}/calls`, "utf8").split("\n").slice(0, -1),
  };
}

for (const version of ["4.0.0", "4.0.9-git", "10.1.2"]) {
  test(`an emcc ${version} on PATH is used, and nothing is installed`, () => {
    const { bin, find, calls } = machine({ emcc: emcc(version), micromamba: CONDA });
    assert.equal(find().stdout, `${bin}\n`);
    assert.deepEqual(calls(), []);
  });
}

for (const [name, script] of Object.entries({ old: emcc("3.1.6"), broken: FAILS })) {
  test(`an emcc on PATH that is ${name} is passed over, with a word`, () => {
    const { conda, find } = machine({ emcc: script, micromamba: CONDA });
    const { stdout, stderr } = find();
    assert.equal(stdout, `${conda}/bin\n`);
    assert.match(stderr, /Passing over .*emcc: its version is (3\.1\.6|unknown), not 4 or later/);
  });
}

for (const tool of ["micromamba", "mamba", "conda"]) {
  test(`${tool} installs the pinned version into the user's cache, once`, () => {
    const { conda, find, calls } = machine({ [tool]: CONDA, git: GIT, python3: FAILS });
    assert.equal(find().stdout, `${conda}/bin\n`);
    assert.equal(find().stdout, `${conda}/bin\n`);
    assert.equal(calls().length, 1);
    assert.match(calls()[0], new RegExp(`^${tool} create .* conda-forge emscripten=4\\.0\\.9$`));
  });
}

test("XDG_CACHE_HOME moves the cache", () => {
  const { home, find } = machine({ micromamba: CONDA });
  const { stdout } = find({ XDG_CACHE_HOME: `${home}/elsewhere` });
  assert.equal(stdout, `${home}/elsewhere/defun/emscripten-4.0.9/bin\n`);
});

test("an interrupted install is started afresh", () => {
  const { conda, find, calls } = machine({ micromamba: CONDA });
  writeFiles(conda, { "bin/emcc": emcc("4.0.9") });
  assert.equal(find().stdout, `${conda}/bin\n`);
  assert.equal(calls().length, 1);
  assert.ok(!fs.existsSync(`${conda}/bin/emcc`));
});

test("without conda, the official emsdk is installed at the pinned version, once", () => {
  const { emsdk, find, calls } = machine({ git: GIT, python3: FAILS });
  assert.equal(find().stdout, `${emsdk}/upstream/emscripten\n`);
  assert.equal(find().stdout, `${emsdk}/upstream/emscripten\n`);
  const [clone, ...rest] = calls();
  assert.match(clone, /--branch 4\.0\.9 https:\/\/github\.com\/emscripten-core\/emsdk\.git/);
  assert.deepEqual(rest, ["emsdk install 4.0.9", "emsdk activate 4.0.9"]);
});

test("an installer that fails gives way to the next", () => {
  const tools = { micromamba: FAILS, mamba: FAILS, conda: FAILS, git: GIT, python3: FAILS };
  const { emsdk, find, calls } = machine(tools);
  assert.equal(find().stdout, `${emsdk}/upstream/emscripten\n`);
  assert.deepEqual(
    calls().map((call) => call.split(" ")[0]),
    ["micromamba", "mamba", "conda", "git", "emsdk", "emsdk"],
  );
});

for (const [when, tools] of Object.entries({
  "there is no installer": {},
  "every installer fails": { conda: FAILS, git: FAILS, python3: FAILS },
})) {
  test(`when ${when}, it says what to install`, () => {
    const { status, stdout, stderr } = machine(tools).find();
    assert.equal(status, 1);
    assert.equal(stdout, "");
    assert.match(stderr, /Emscripten 4 or later.*emcc on PATH.*micromamba.*git and python3/s);
  });
}
