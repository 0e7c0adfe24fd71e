// The keys of methods that defun's objects share.

/** The key of a method by which one of defun's objects names itself in a message. */
export const DESCRIBE = Symbol("describe");

/** The key of the method that Node's `console.log` calls. */
export const INSPECT = Symbol.for("nodejs.util.inspect.custom");

/** `Symbol.dispose`, or where an engine lacks it, the symbol that compilers use in its place. */
export const DISPOSE: typeof Symbol.dispose =
  Symbol.dispose ?? (Symbol.for("Symbol.dispose") as typeof Symbol.dispose);

/** The key, which all copies of the package share, of the copy that an object belongs to. */
export const PACKAGE = Symbol.for("defun.package");
export const THIS_COPY = Symbol("defun");
