#!/usr/bin/env bash
# Runs Python with TensorFlow on the arguments given. Installs TensorFlow first if it must.
set -euo pipefail

version=2.19.1
prefix=${XDG_CACHE_HOME:-$HOME/.cache}/defun/tensorflow-$version
python=$prefix/bin/python

# TensorFlow brings Keras 3, and tf-keras is Keras 2.
has() { compgen -G "$prefix/lib/python3.*/site-packages/$1*" >/dev/null; }
installed() { has "tensorflow*-$version" && has "tf_keras-${version%.*}"; }

install() {
  echo "Installing TensorFlow $version into $prefix." >&2
  local tool
  for tool in micromamba mamba conda; do
    command -v $tool >/dev/null || continue
    rm -rf "$prefix"
    $tool create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
      "tensorflow-cpu=$version" "tf-keras=${version%.*}" python=3.12 >&2 && return
  done
  rm -rf "$prefix"
  python3.12 -m venv "$prefix" &&
    "$python" -m pip install --quiet "tensorflow==$version" "tf-keras==${version%.*}.*"
}

if ! installed && ! install; then
  rm -rf "$prefix"
  echo "Could not install TensorFlow $version. It needs micromamba, mamba, conda or python3.12." >&2
  exit 1
fi

# oneDNN would replace TensorFlow's own kernels with ones that depend on the processor.
export TF_ENABLE_ONEDNN_OPTS=0 TF_CPP_MIN_LOG_LEVEL=2 CUDA_VISIBLE_DEVICES=-1
PYTHONPATH=$(dirname "$0")/../wasm-tests/reference exec "$python" "$@"
