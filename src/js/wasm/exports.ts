// The functions that the core exports. Each is described where it is defined, in src/core/abi/.

/** An address in the core's memory. It arrives signed, so take `>>> 0` before any arithmetic. */
export type Pointer = number;
/** 0, or an index into `statusNames`. */
export type Status = number;

export interface Core {
  __indirect_function_table: WebAssembly.Table;
  _initialize(): void;
  emscripten_stack_get_current(): Pointer;
  _emscripten_stack_restore(top: Pointer): void;
  describeOp(op: number): Pointer;

  // marshal.c
  marshalArea(): Pointer;
  clear(): void;
  unmarshal(kept: number): void;
  words(count: number): Pointer;
  retain(object: Pointer): Pointer;
  release(object: Pointer): void;
  errorCode(): Status;
  errorMessage(): Pointer;
  marshalTensor(): Pointer;
  marshalExisting(tensor: Pointer): Pointer;
  tagged(tag: number): Pointer;
  tag(tensor: Pointer, tag: number): Status;
  setAside(): Pointer;
  marshalList(count: number, limit: number): Pointer;
  setItem(list: Pointer, index: number): Status;
  listOf(handle: Pointer): Pointer;
  hasItem(list: Pointer, index: number): number;
  getItem(list: Pointer, index: number): Pointer;
  marshalString(length: number): Pointer;
  newElement(tensor: Pointer, index: number, length: number): Pointer;
  marshalSpecs(count: number): Pointer;
  marshalHost(
    id: number,
    order: number,
    name: Pointer,
    differentiable: boolean,
    isKernel: boolean,
  ): Pointer;
  marshalFunctions(count: number, items: Pointer): Pointer;
  marshalValue(node: Pointer, index: number): Status;
  marshalNode(node: Pointer): Status;
  newVariable(initial: Pointer): Pointer;
  copyVariable(handle: Pointer, value: Pointer): Pointer;
  marshalVariable(handle: Pointer): Pointer;
  checkVariable(handle: Pointer): Status;
  markRandom(handle: Pointer): void;
  variableSerial(handle: Pointer): number;
  liveBytes(): number;
  packedBytes(): number;
  liveFunctions(): number;
  liveVariables(): number;
  liveHosts(): number;
  setMemoryLimit(bytes: number): void;
  waiveMemoryLimit(isWaived: boolean): number;
  failAllocation(n: number): number;

  // copies.c
  keepCopy(tensor: Pointer, kind: number): number;
  dropCopy(ticket: number): void;
  cachedBytes(): number;
  marshalCopy(ticket: number): Pointer;
  inferOutputs(op: number): Pointer;

  // tracing.c
  newGraph(name: Pointer): Pointer;
  graphIsAlive(serial: number): number;
  pushTrace(graph: Pointer, ordered: boolean): Status;
  popTrace(): void;
  lender(graph: Pointer): number;
  locateTraceError(): void;
  builder(source: Pointer): Pointer;
  addParameter(builder: Pointer, name: Pointer): Pointer;
  aliasParameter(builder: Pointer, parameter: Pointer, handle: Pointer): Status;
  addConstant(builder: Pointer, tensor: Pointer): Pointer;
  addCapture(builder: Pointer, tensor: Pointer, name: Pointer): Pointer;
  addNode(builder: Pointer, op: number, name: Pointer): Pointer;
  marshalCaptures(builder: Pointer, graph: Pointer): Status;
  addCall(builder: Pointer, graph: Pointer): Pointer;
  finishTrace(builder: Pointer): Status;
  reserveName(graph: Pointer, name: Pointer): number;
  renameNode(node: Pointer, name: Pointer): void;
  lift(node: Pointer, index: number): Pointer;
  summaryTemplate(): Pointer;
  graphText(graph: Pointer): Pointer;
  graphDot(graph: Pointer): Pointer;
  graphFunctions(graph: Pointer): Pointer;
  opName(node: Pointer): Pointer;

  // control.c
  addIf(builder: Pointer, onTrue: Pointer, onFalse: Pointer): Pointer;
  addCase(builder: Pointer, branches: Pointer): Pointer;
  addWhile(builder: Pointer, cond: Pointer, body: Pointer): Pointer;
  declareResults(graph: Pointer, specs: Pointer): void;
  closeRecursion(graph: Pointer): Status;
  groupRecursion(graph: Pointer): Status;
  setDevice(builder: Pointer, device: Pointer): void;
  setControl(builder: Pointer): Status;
  subscribe(relay: Pointer, older: number): Status;

  // gradients.c
  gradients(
    builder: Pointer,
    graph: Pointer,
    first: number,
    end: number,
    sourceCount: number,
    calls: Pointer,
  ): Status;
  captureValues(builder: Pointer): Status;
  declareCaptures(graph: Pointer): Status;
  tapeCall(graph: Pointer, wants: Pointer): Pointer;
  tapedForward(call: Pointer): Pointer;
  addCustomGradient(builder: Pointer, gradient: Pointer): Pointer;
  marshalRows(): Pointer;

  // transforms.c
  vmap(builder: Pointer, graph: Pointer, sharesEffects: boolean): Status;
  pushForward(graph: Pointer, key: Pointer): Pointer;
  pushforwardFunction(pushforward: Pointer): Pointer;
  hasTangent(pushforward: Pointer, result: number): number;
  tangentRefusal(pushforward: Pointer, result: number): Pointer;
  isOverwritten(pushforward: Pointer, input: number): number;
  markRecomputed(graph: Pointer): void;

  // caching.c
  newCache(bound: number): Pointer;
  cacheFind(cache: Pointer, begin: Pointer, end: Pointer): number;
  cacheChanges(cache: Pointer, begin: Pointer, end: Pointer, names: Pointer): Pointer;
  cacheAdd(cache: Pointer, begin: Pointer, end: Pointer, relax: boolean): Pointer;
  cacheEvict(cache: Pointer): number;
  entrySpecs(entry: Pointer): Pointer;
  entryTexts(entry: Pointer): Pointer;
  entryCommit(entry: Pointer, graph: Pointer): Status;

  // running.c
  defaultAttrs(op: number): void;
  evaluate(op: number, first: number): Status;
  startCall(graph: Pointer, watched: boolean): Pointer;
  startFetch(graph: Pointer): Pointer;
  resume(run: Pointer, budget: number): Status;
  awaitedHost(run: Pointer): Pointer;
  reply(run: Pointer): Status;
  locateRun(run: Pointer): Pointer;

  // parcel.c
  parcel(): Pointer;
  evaluateWithParcel(op: number, count: number): number;
  callWithParcel(graph: Pointer, count: number, budget: number): Pointer;

  // tables.c
  readVocabulary(
    table: Pointer,
    text: Pointer,
    delimiter: Pointer,
    keyColumn: number,
    valueColumn: number,
    skipLines: number,
    raw: boolean,
    wary: boolean,
    tensorflow: boolean,
    size: number,
    offset: bigint,
  ): Status;

  // compiling.c
  setCompileMode(mode: number): void;
  useMultiplyAdd(): void;
  fusedNode(node: Pointer, index: number): Pointer;
  neverCompile(graph: Pointer): void;
  isSpecialised(graph: Pointer): number;
  nodeFunction(node: Pointer, index: number): Pointer;
  freeze(graph: Pointer): Pointer;
  inlineCalls(graph: Pointer): Pointer;
  prune(flat: Pointer, inputCount: number): Pointer;

  // tasks.c
  epoch(): Pointer;
  sleep(seen: number, microseconds: number): void;
  workersAreIdle(seen: number): number;
  isBlocked(run: Pointer): number;
  awaitsTurn(run: Pointer): number;
  cancel(run: Pointer): void;
  work(): number;
  requestCount(): number;
  requestHost(index: number): Pointer;
  takeRequest(index: number): Pointer;
  marshalRequest(task: Pointer): Status;
  answer(task: Pointer): void;
  refuse(task: Pointer, code: Status, cause: number, message: Pointer): void;
  errorCause(): number;

  // recovery.c
  recover(): void;

  // workers.c
  __tls_size: WebAssembly.Global;
  allocate(bytes: number): Pointer;
  free(block: Pointer): void;
  shareMemory(): void;
  allowSleep(): void;
  setThreaded(threaded: boolean): void;
  setDevices(devices: number, workers: number, cores: number): void;
  checkDevice(device: number): Status;
  markDead(thread: number, reason: Pointer): void;

  // verifying.c
  verifyGraphs(): void;
  takeVerifierFault(): Pointer;

  // stepping.c
  stepThrough(run: Pointer, marshalsValues: boolean): Status;
  profileSteps(isOn: boolean): void;
  takeStep(run: Pointer): Pointer;
}
