#!/usr/bin/env bash
# Prints the directory of an `emcc` that can build the core, installing one if it must.
# All other output goes to stderr. Runs on the bash 3.2 of macOS.
set -euo pipefail

version=4.0.9
oldest_major=4
cache=${XDG_CACHE_HOME:-$HOME/.cache}/defun
conda_prefix=$cache/emscripten-$version
emsdk=$cache/emsdk-$version

have() { command -v "$1" >/dev/null; }

on_path() {
  have emcc || return 1
  local found
  found=$(emcc -dumpversion 2>/dev/null) || found=unknown
  if ! [ "${found%%.*}" -ge $oldest_major ] 2>/dev/null; then
    echo "Passing over $(command -v emcc): its version is $found, not $oldest_major or later." >&2
    return 1
  fi
  dirname "$(command -v emcc)"
}

# Each installer writes the file tested here last, so an interrupted install is done again.
in_cache() {
  if compgen -G "$conda_prefix/conda-meta/emscripten-$version-*.json" >/dev/null; then
    echo "$conda_prefix/bin"
  elif [ -f "$emsdk/.emscripten" ]; then
    echo "$emsdk/upstream/emscripten"
  else
    return 1
  fi
}

install_with_conda() {
  local tool
  for tool in micromamba mamba conda; do
    have $tool || continue
    echo "Installing Emscripten $version (2 GB) into $conda_prefix with $tool." >&2
    rm -rf "$conda_prefix"
    $tool create --yes --quiet --prefix "$conda_prefix" --override-channels --channel conda-forge \
      "emscripten=$version" >&2 && return
  done
  rm -rf "$conda_prefix"
  return 1
}

install_with_emsdk() {
  have git && have python3 || return 1
  echo "Installing Emscripten $version (2 GB) into $emsdk with emsdk." >&2
  rm -rf "$emsdk"
  git -c advice.detachedHead=false clone --quiet --depth 1 --branch $version \
    https://github.com/emscripten-core/emsdk.git "$emsdk" >&2 &&
    "$emsdk/emsdk" install $version >&2 &&
    "$emsdk/emsdk" activate $version >&2 &&
    return
  rm -rf "$emsdk"
  return 1
}

on_path && exit
in_cache && exit
mkdir -p "$cache"
{ install_with_conda || install_with_emsdk; } && in_cache && exit

cat >&2 <<END
The build needs Emscripten $oldest_major or later, and could not install it. Do one of these and build again:
  - Put its emcc on PATH: https://emscripten.org/docs/getting_started/downloads.html
    (on macOS: brew install emscripten).
  - Install micromamba, mamba or conda. The build then takes Emscripten $version from conda-forge.
  - Install git and python3. The build then takes Emscripten $version from the official emsdk.
END
exit 1
