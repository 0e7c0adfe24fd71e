// A plugin that adds files to the site, and serves them during development.
import type { Plugin } from "vite";

/** `makers` has a function for each path. Each is called once, when its file is first needed. */
export function siteFiles(
  name: string,
  makers: Record<string, () => Promise<Uint8Array | string>>,
): Plugin {
  const made: Record<string, Promise<Uint8Array | string>> = {};
  const contentOf = (path: string) => (made[path] ??= makers[path]());
  return {
    name,
    configureServer(server) {
      for (const path of Object.keys(makers)) {
        server.middlewares.use(`/${path}`, (_request, response, fail) => {
          contentOf(path).then((content) => response.end(content), fail);
        });
      }
    },
    async generateBundle() {
      for (const fileName of Object.keys(makers)) {
        this.emitFile({ type: "asset", fileName, source: await contentOf(fileName) });
      }
    },
  };
}
