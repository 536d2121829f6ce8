// Which recorded runs a guard reminds and stops, beside the rule "the same call twelve times".

import { RepetitionWatch, TurnGuard } from 'turnguard';
import { sum } from './numbers.mjs';

const GUARDS = { 'the same call twelve times': { policy: 'consecutive' }, turnguard: {} };

/** The tool that got the turn's first reminder, and how many recorded calls came after a stop. */
async function playTurn(steps, options) {
  const guard = new TurnGuard({ ...options, store: (name) => name });
  const turn = { remindedTool: undefined, isStopped: false, callsSaved: 0 };
  for (const [number, step] of steps.entries()) {
    if (turn.isStopped) {
      turn.callsSaved += step.length;
      continue;
    }
    const ids = step.map((_, at) => `${number}.${at}`);
    const calls = step.map(({ name, args }, at) => ({ id: ids[at], name, args }));
    const { results, stopTurn } = await guard.runStep(calls, ({ id }) => {
      const { output, isError } = step[ids.indexOf(id)];
      return { output, isError };
    });
    turn.remindedTool ??= step.find((_, at) => results[at].reminder)?.name;
    turn.isStopped = stopTurn;
  }
  return turn;
}

async function playRun({ id, success, turns }, options) {
  const played = [];
  for (const steps of turns) played.push(await playTurn(steps, options));
  return {
    id,
    success,
    remindedTool: played.find((turn) => turn.remindedTool)?.remindedTool,
    isStopped: played.some((turn) => turn.isStopped),
    callsSaved: sum(played, (turn) => turn.callsSaved),
  };
}

export async function scoreLoops(runs) {
  const columns = {};
  for (const [name, options] of Object.entries(GUARDS)) {
    const played = [];
    for (const run of runs) played.push(await playRun(run, options));
    const [failed, successful] = [false, true].map((it) => played.filter((run) => run.success === it));
    const wronglyStopped = successful.filter((run) => run.isStopped).map((run) => run.id);
    columns[name] = {
      runs: runs.length,
      'successful runs': successful.length,
      'failed runs stopped': sum(failed, (run) => run.isStopped),
      'calls saved in those': sum(failed, (run) => run.callsSaved),
      'failed runs reminded': failed.filter((run) => run.remindedTool).length,
      'successful runs stopped': wronglyStopped.length,
      'the first of them': wronglyStopped[0] ?? null,
      'successful runs reminded': successful.filter((run) => run.remindedTool).length,
      'first reminded for paging': played.filter((run) => /^scroll/.test(run.remindedTool)).length,
    };
  }
  return columns;
}

/** Models wrote these texts to their end, so each alarm is a false one. */
export function scoreRunawayText(runs) {
  const calls = runs.flatMap((run) => run.turns.flat(2));
  const texts = calls.flatMap((call) => [call.text || [], call.thinking || []].flat());
  const alarms = texts.filter((text) => new RepetitionWatch().push(text));
  return { turnguard: { texts: texts.length, 'taken for runaway text': alarms.length } };
}
