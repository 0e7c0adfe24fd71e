// The `defun/autograph/plugin` entry: the transform as a plugin for each bundler.
import { createUnplugin } from "unplugin";
import { transform } from "./index.js";

/** Which files to convert. Only those that have the directive are parsed. */
export interface PluginOptions {
  /** By default, every JavaScript and TypeScript file. */
  include?: string | RegExp | (string | RegExp)[];
  exclude?: string | RegExp | (string | RegExp)[];
}

const plugin = createUnplugin<PluginOptions | undefined, false>((options = {}) => {
  const odd = Object.keys(options).find((key) => key !== "include" && key !== "exclude");
  if (odd)
    throw new TypeError(`autograph: unknown option "${odd}"; the options are include, exclude`);
  const { include = /\.[cm]?[jt]sx?(\?|$)/, exclude } = options;
  return {
    name: "defun-autograph",
    // Before types are stripped, and before a minifier can drop the directive.
    enforce: "pre",
    transform: {
      filter: { id: { include, exclude }, code: "use autograph" },
      handler(code, id) {
        const result = transform(code, { filename: id.replace(/\?.*/, "") });
        return result.map ? result : undefined;
      },
    },
  };
});

// The bundlers' own types would make each of them a dependency of a user's type check.

/** For `plugins` in Vite's configuration. */
export const vite: (options?: PluginOptions) => { name: string } = plugin.vite;

/** For `plugins` in Rollup's. Put it before any plugin that compiles TypeScript or JSX. */
export const rollup: (options?: PluginOptions) => { name: string } = plugin.rollup;

/** For `plugins` in webpack's. */
export const webpack: (options?: PluginOptions) => { apply(compiler: unknown): void } =
  plugin.webpack;

/** For `plugins` in esbuild's. */
export const esbuild: (options?: PluginOptions) => { name: string; setup(build: unknown): void } =
  plugin.esbuild;

const autograph = { vite, rollup, webpack, esbuild };

export default autograph;
