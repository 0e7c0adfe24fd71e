// A server on this machine, for the tests of fetching.
import { once } from "node:events";
import http from "node:http";

/**
 * Serves until the test ends, and gives its origin. `answer` gets the path as it was sent, and the
 * request; it gives bytes, `[status, body, headers]`, or nothing for a 404.
 */
export async function serve(t, answer) {
  const server = http.createServer((request, response) => {
    const given = answer(request.url.split("?")[0], request) ?? [404];
    const [status, body, headers] = Array.isArray(given) ? given : [200, given];
    const length = { "content-length": Buffer.byteLength(body ?? "") };
    response.writeHead(status, { ...length, ...headers }).end(body);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

/** An answer that has `files` below `prefix`. */
export const below = (prefix, files) => (path) =>
  path.startsWith(prefix) ? files.get(decodeURIComponent(path.slice(prefix.length))) : undefined;
