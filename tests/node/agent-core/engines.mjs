// Drives either engine's dedupe code as its loop does, behind one interface.

export function driveV1({ ToolCallDeduplicator }, options) {
  const events = [];
  const telemetry = { track: (...event) => events.push(event) };
  const create = () => new ToolCallDeduplicator({ telemetry, ...options });
  let deduper = create();
  return {
    events,
    beginTurn() {
      deduper = create();
    },
    beginStep: (trace) => deduper.beginStep(trace),
    endStep: () => deduper.endStep(),
    check: ({ id, name, args }) => deduper.checkSameStep(id, name, args),
    finalize({ id, name, args, raw }, result) {
      deduper.registerSkipped(id, name, args, raw);
      return deduper.finalizeResult(id, name, args, result);
    },
  };
}

/** `more` are the services or options to add, and `more.loop` what to add to the loop. */
export function driveV2({ installToolDedupe }, more) {
  const { loop, ...options } = more ?? {};
  const events = [];
  const continued = [];
  const handlers = {};
  const hook = (key) => ({
    register(name, handler) {
      handlers[key] = (context) => handler(context, async () => void continued.push(`${name} ${key}`));
    },
  });
  installToolDedupe({
    loop: { hooks: { onWillBeginStep: hook('begin'), onDidFinishStep: hook('finish') }, ...loop },
    toolExecutor: {
      onBeforeExecuteTool: (listener) => Object.assign(handlers, { before: listener }),
      recordDupType: (...args) => events.push(['recordDupType', ...args]),
      hooks: { onDidExecuteTool: hook('executed') },
    },
    telemetry: { track2: (...event) => events.push(event) },
    ...options,
  });

  let [turnId, step, trace] = [0, 0, undefined];
  const execution = ({ id, name, args, raw }) => ({ toolCall: { id, name, arguments: raw }, args, trace });
  return {
    events,
    continued,
    beginTurn() {
      [turnId, step] = [turnId + 1, 0];
    },
    beginStep(given) {
      trace = given;
      return handlers.begin({ turnId, step: ++step });
    },
    endStep: () => handlers.finish({ turnId }),
    check(call) {
      let vetoed = null;
      handlers.before({ ...execution(call), veto: (result) => (vetoed = result) });
      return vetoed;
    },
    async finalize(call, result) {
      const context = { ...execution(call), result };
      await handlers.executed(context);
      if (context.stopTurn) events.push(['stopTurn', call.id]);
      return context.result;
    },
  };
}

/** 2.1.0's loop, which grants a step that was asked for, or drops it if `grants` says no. */
export function driveCurrent(module, { env = {}, grants = () => true, ...options } = {}) {
  const asked = [];
  const engine = driveV2(module, {
    loop: { notify: (note) => asked.push(note) && engine.events.push(['notify', note.bypassMaxSteps]) },
    bootstrap: { getEnv: (name) => env[name] },
    states: {},
    eventBus: {},
    ...options,
  });
  const reply = (granted) => {
    for (const note of asked.splice(0)) granted ? note.onConsume() : note.onDrop();
  };
  return {
    ...engine,
    beginTurn() {
      reply(false);
      engine.beginTurn();
    },
    beginStep(trace) {
      reply(grants(trace));
      return engine.beginStep(trace);
    },
  };
}

/** One whole step, in which each call that runs gets `result`. */
export async function step(engine, calls, result = { output: 'same' }) {
  await engine.beginStep();
  const placeholders = calls.map((call) => engine.check(call));
  const results = [];
  for (const [index, call] of calls.entries()) {
    results.push(await engine.finalize(call, placeholders[index] ?? result));
  }
  await engine.endStep();
  return results;
}

/** The results of `count` steps that each make `call`. */
export async function repeat(engine, count, call, result) {
  const results = [];
  while (results.length < count) results.push(...(await step(engine, [call], result)));
  return results;
}
