// Adding to objects what a class body cannot.

/** Gives `target` properties that do not show among its own, where users keep theirs. */
export function addMembers<T extends object>(target: T, members: object): T {
  for (const key of Reflect.ownKeys(members)) {
    const descriptor = Object.getOwnPropertyDescriptor(members, key);
    Object.defineProperty(target, key, { ...descriptor, enumerable: false });
  }
  return target;
}
