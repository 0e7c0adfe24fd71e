// The methods of `Graph` that build and run. They need the layers above the class, so they are added here.
import { checkFunction } from "../base/errors.js";
import { addMembers } from "../base/members.js";
import { seeThroughProxies } from "../base/proxies.js";
import { initScope, inScope } from "../dispatch/graph-builder.js";
import { Graph } from "../graph/graph.js";
import { scope } from "../graph/scope.js";
import type { RunOptions } from "../run/abort.js";
import { ConditionWatch } from "../tracing/conditions.js";
import { type Feeds, type Fetched, fetchValues, fetchValuesAsync } from "./fetch.js";

declare module "../graph/graph.js" {
  interface Graph {
    /** Calls `callback`, whose ops become nodes of this graph, and gives what it returns. */
    build<T>(callback: () => T): T;
    /**
     * Runs what `fetches` need and nothing else, and gives their values in the same structure. A node
     * is run for its effect. `feeds` gives values to placeholders, or to any other tensors.
     */
    run<T>(fetches: T, feeds?: Feeds): Fetched<T>;
    /** The same, where host callbacks may be async. */
    runAsync<T>(fetches: T, feeds?: Feeds, options?: RunOptions): Promise<Fetched<T>>;
  }
}

addMembers(Graph.prototype, {
  build(this: Graph, callback: () => unknown): unknown {
    checkFunction("graph.build", "the callback", callback);
    this.checkGraphMode("graph.build");
    if (scope?.graph === this) return callback();
    return initScope(() =>
      inScope(this, "graph", () => {
        // Any comparison may yet be fetched, so none is reported as unused.
        new ConditionWatch(callback);
        return callback();
      }),
    );
  },

  run(this: Graph, fetches: unknown, feeds?: Feeds): unknown {
    this.checkGraphMode("graph.run");
    return fetchValues(this, fetches, feeds);
  },

  async runAsync(this: Graph, fetches: unknown, feeds?: Feeds, options?: RunOptions) {
    this.checkGraphMode("graph.runAsync");
    return await fetchValuesAsync(this, fetches, feeds, options);
  },
});
seeThroughProxies(Graph, { keys: ["build", "run", "runAsync"] });
