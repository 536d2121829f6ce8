// Turns that loop often, with arguments that are easily confused and a loop that is often untidy.

export class Random {
  constructor(seed) {
    this.state = Math.imul(seed, 0x9e3779b1);
  }

  below(limit) {
    this.state = (Math.imul(this.state, 1664525) + 1013904223) >>> 0;
    return Math.floor((this.state / 2 ** 32) * limit);
  }

  chance(percent) {
    return this.below(100) < percent;
  }

  pick(items) {
    return items[this.below(items.length)];
  }

  shuffled(items) {
    const left = [...items];
    return items.map(() => left.splice(this.below(left.length), 1)[0]);
  }
}

const LONG = 'x'.repeat(200);

/** The members of a family look alike. Some are the same to JSON, and some are not. */
const FAMILIES = [
  [undefined, null, Number.NaN, Number.POSITIVE_INFINITY, 'null', 'undefined'],
  [0, -0, '0', false, '', 5e-324],
  [1, '1', true, [1], 1 + Number.EPSILON, Object(1)],
  [new Date(0), '1970-01-01T00:00:00.000Z', new Date(1), new Date(Number.NaN), null],
  [{ toJSON: () => 'a' }, 'a', { toJSON: () => ['a'] }, ['a'], { toJSON: () => 1 }],
  ['\ud800', '\ud801', '\udc00', '\ufffd', '\\ud800', '😀'],
  [`${LONG}\ud800`, `${LONG}\ud801`, `${LONG}\ufffd`, LONG],
  [{}, [], { a: undefined }, { a: null }, Object.create(null), '{}'],
  [[undefined], [null], Array(1), [Number.NaN], [() => 1], [[]]],
  [{ '\ud800': 1 }, { '\ud801': 1 }, { 10: 1, 9: 1 }, { 9: 1, 10: 1 }],
  [['ab', 'c'], ['a', 'bc'], ['c', 'ab'], [['ab'], 'c'], { ab: 'c' }, { a: 'bc' }],
];

/** A function that spells one call's arguments, each time with its keys in a new order. */
function argsSpeller(random, family, shape) {
  const value = random.pick(family);
  const object = (entries) => Object.fromEntries(random.shuffled(entries));
  const flat = () => object(Object.entries({ path: 'a', value, Z: 1, é: 2 }));
  return [() => value, flat, () => ({ list: [flat(), value] })][shape];
}

const TEXT = { type: 'text', text: 'part' };
const IMAGE = { type: 'image_url', imageUrl: { url: 'data:,' } };

function randomResult(random, extras) {
  return {
    output: random.pick([
      'same',
      `n${random.below(99)}`,
      '',
      '\ud800',
      [],
      [TEXT],
      [TEXT, IMAGE],
      [IMAGE, TEXT],
    ]),
    ...random.pick([{}, {}, { isError: true }, { isError: false }, { stopTurn: true }, { note: 'n' }]),
    ...random.pick(extras),
  };
}

/**
 * Steps of actions. An action with a `result` finalizes its call, and one without checks it.
 * Each result also gets one of `extras`.
 */
export function randomTurn(random, extras = [{}]) {
  const family = random.pick(FAMILIES);
  const shape = random.below(3);
  const newKind = () => ({
    name: random.chance(90) ? 'Read' : 'Bash',
    spell: argsSpeller(random, family, shape),
  });
  const [changes, untidy] = [random.pick([2, 20, 60]), random.pick([0, 5, 25])];
  let [kind, ids] = [newKind(), 0];

  function newCall() {
    if (random.chance(changes)) kind = newKind();
    const id = random.chance(untidy) ? random.pick(['', 'reused']) : `call_${ids++}`;
    return {
      id,
      name: kind.name,
      args: kind.spell(),
      raw: random.pick([undefined, null, '', '{}', '{"a', '{"b']),
    };
  }

  return Array.from({ length: 1 + random.below(16) }, (_, step) => {
    const calls = Array.from({ length: random.pick([0, 1, 1, 1, 1, 2, 3, 5]) }, newCall);
    const most = () => calls.filter(() => !random.chance(untidy));
    const checks = most().map((call) => ({ call }));
    const results = random.shuffled(most()).map((call) => ({ call, result: randomResult(random, extras) }));
    const actions = [...checks, ...results];
    return {
      trace: random.pick([undefined, { traceId: `trace_${step}` }]),
      actions: random.chance(untidy) ? random.shuffled(actions) : actions,
      endings: random.chance(untidy) ? random.pick([0, 0, 2]) : 1,
    };
  });
}
