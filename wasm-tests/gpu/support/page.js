// The page's side of host.js.
const tests = new Map();

export const readText = async (file) => (await fetch(`/${file}`)).text();
export const readJson = async (file) => (await fetch(`/${file}`)).json();
export const listFolder = readJson;

export function isolate() {}

export function test(name, body) {
  if (tests.has(name)) throw new Error(`two tests are called "${name}"`);
  tests.set(name, body);
}

const unhandled = [];
addEventListener("unhandledrejection", ({ reason }) => unhandled.push(reason));

function textOf(error) {
  const own = error?.stack?.includes(error.message) ? error.stack : `${error}\n${error?.stack}`;
  return error?.cause ? `${own}\nCause: ${textOf(error.cause)}` : own;
}

/** Gives the failure as text, if there is one. */
globalThis.runTest = async (name) => {
  try {
    await tests.get(name)();
    if (unhandled.length > 0) throw unhandled.splice(0)[0];
  } catch (error) {
    return textOf(error);
  }
};
