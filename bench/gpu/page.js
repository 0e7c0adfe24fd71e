// The benchmark's page. Its query may have `small`, `thorough`, and any number of `workload` and `engine`.
import { figure, formatResults, serialize } from "../tables.js";
import { describeAdapter } from "./adapter.js";
import { compare } from "./compare.js";
import { gpuTables, LIBRARIES } from "./report.js";
import { workloads } from "./workloads.js";

const query = new URLSearchParams(location.search);
const chosen = (key, all) =>
  Object.keys(all).filter((name) => !query.has(key) || query.has(key, name));

const byId = (id) => document.getElementById(id);

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function tableElement({ title, columns, rows }) {
  const header = (text) => element("th", text);
  const cell = (value) => element("td", value === null ? "" : figure(value));
  return element(
    "table",
    element("caption", title),
    element("tr", ...columns.map(header)),
    ...rows.map(([label, ...values]) => element("tr", header(label), ...values.map(cell))),
  );
}

function show({ tables, problems }) {
  byId("tables").replaceChildren(...Object.values(tables).map(tableElement));
  byId("problems").replaceChildren(...problems.map((text) => element("li", text)));
}

function say(text) {
  byId("status").textContent = text;
  globalThis.onProgress?.(text);
}

function offer(id, text) {
  byId(id).disabled = false;
  byId(id).onclick = async () => {
    await navigator.clipboard.writeText(text);
    say("Copied.");
  };
}

/** A software adapter takes minutes to compute one call at full size, so there it only checks small ones. */
function stagesFor(isSoftware) {
  const sizeName = query.has("small") ? "small" : "full";
  const whole = { sizeName, isChecked: true, isMeasured: true };
  if (!isSoftware || query.has("small") || query.has("thorough")) return [whole];
  return [
    { sizeName: "small", isChecked: true },
    { sizeName, isMeasured: true },
  ];
}

async function run() {
  const adapter = await describeAdapter();
  if (!adapter) throw new Error("This browser has no WebGPU adapter.");
  const { name, isSoftware } = adapter;
  const details = [`the ${isSoftware ? "software adapter" : "GPU"} "${name}"`];
  if (query.has("small")) details.push("at small sizes");
  const caveat = isSoftware ? " Its times would say nothing of a GPU, so they are left out." : "";
  byId("adapter").textContent = `On ${details.join(", ")}.${caveat}`;

  const [rows, problems] = [[], []];
  const report = () => ({ details, tables: gpuTables(rows, isSoftware), problems });
  for (const workload of chosen("workload", workloads)) {
    for (const stage of stagesFor(isSoftware)) {
      const onStart = (engine) =>
        say(`${workloads[workload].title}, at ${stage.sizeName} size: ${LIBRARIES[engine]}`);
      const job = { ...stage, workload, isSoftware };
      const row = await compare(job, chosen("engine", LIBRARIES), onStart);
      problems.push(...row.problems);
      if (stage.isMeasured) rows.push(row);
      show(report());
    }
  }
  return report();
}

function finish({ details, tables, problems }) {
  if (problems.length > 0) return say("Done, with problems.");
  const results = { setting: [navigator.userAgent, ...details].join(", "), tables };
  offer("markdown", formatResults(results));
  offer("json", serialize(results));
  say(chosen("engine", LIBRARIES).length > 1 ? "Done. The answers agree." : "Done.");
}

/** For run.js. */
globalThis.report = run();
globalThis.report.then(finish, (error) => say(error.message));
