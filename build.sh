#!/usr/bin/env bash
# Builds the package into dist/, after installing whatever the build needs.
#
#   ./build.sh          the release build
#   ./build.sh --dev    skips wasm-opt and the declarations, and keeps C function names in traces
set -euo pipefail
cd "$(dirname "$0")"

case "$*" in
  "" | --dev) ;;
  *) echo "usage: ./build.sh [--dev]" >&2 && exit 2 ;;
esac

if ! command -v node >/dev/null; then
  echo "The build needs Node.js 20 or later: https://nodejs.org" >&2
  exit 1
fi

emscripten=$(bash scripts/find-emscripten.sh)
node scripts/install.js .
exec node scripts/build.js --emscripten "$emscripten" "$@"
