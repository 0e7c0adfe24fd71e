// Turns measurements into tables. A row is `{title, results}`, with a result for each engine that ran.

export const LIBRARIES = {
  defun: "defun",
  tfjs: "TensorFlow.js",
  jax: "jax-js",
  ort: "onnxruntime-web",
};

/** The least of the other libraries' figures, over defun's. */
function speedUp({ defun, ...others }, key) {
  const figures = Object.values(others).map((result) => result[key]);
  return defun && figures.length > 0 ? Math.min(...figures) / defun[key] : null;
}

/** The times of a software adapter say nothing of a GPU, and are left out. */
export function gpuTables(rows, isSoftware) {
  const engines = Object.keys(LIBRARIES);
  const table = (title, key, isCompared) => ({
    title,
    columns: ["Workload", ...Object.values(LIBRARIES), ...(isCompared ? ["Speed-up"] : [])],
    rows: rows.map(({ title, results }) => [
      title,
      ...engines.map((engine) => results[engine]?.[key] ?? null),
      ...(isCompared ? [speedUp(results, key)] : []),
    ]),
  });
  const times = {
    wall: table("Milliseconds for a warm call", "wall", true),
    first: table("Milliseconds to the first result", "first"),
  };
  return {
    ...(isSoftware ? {} : times),
    dispatches: table("Dispatches in a warm call", "dispatches"),
    submissions: table("Submissions in a warm call", "submissions"),
    buffers: table("Buffers created in a warm call", "buffers"),
    busy: table("Milliseconds in JavaScript for a warm call", "busy", true),
  };
}
