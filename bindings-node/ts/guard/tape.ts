// Flattens a value into a reused buffer, which `src/tape.rs` replays in one native call.
// It sees a value as JSON.stringify does, and also sees into a Map, a Set and a BigInt.

import { constants, native } from '../native/index.js';

const NULL = 0;
const FALSE = 1;
const TRUE = 2;
const NUMBER = 3;
const BIGINT = 4;
const STRING = 5;
const ARRAY = 6;
const ARRAY_END = 7;
const OBJECT = 8;
const MEMBER = 9;
const OBJECT_END = 10;
const ABSENT = 11;
const RAW_JSON = 12;
const LONG = 0xffff;

/** Past this length the engine copies a string faster than a loop here does. */
const SHORT_CHARS = 64;
/** The most that one tag and its payload take. */
const ENTRY_UNITS = SHORT_CHARS + 2;
const KEPT_UNITS = 1 << 14;

const { maxArgDepth, maxArgValues } = constants;
const double = new DataView(new ArrayBuffer(8));

class Tape {
  units = new Uint16Array(KEPT_UNITS);
  length = 0;
  long: string[] | undefined;
  /** agent-core takes an object with nothing to see, such as a RegExp, for `{}`. A guard may not. */
  refusesOpaque = false;
  private values = 0;

  reset(): void {
    this.length = 0;
    this.long = undefined;
    this.values = 0;
    this.refusesOpaque = false;
  }

  /** Leaves nothing on the tape if `value` is cyclic, past a limit, or throws when it is read. */
  tryValue(value: unknown): void {
    const start = this.length;
    try {
      const seen = jsonView(value, '');
      if (seen === undefined) this.tag(ABSENT);
      else this.value(seen, 0);
    } catch {
      this.length = start;
    }
  }

  flag(flag: boolean | undefined): void {
    this.tag(flag === true ? TRUE : flag === false ? FALSE : NULL);
  }

  tag(tag: number): void {
    if (this.length + 2 * ENTRY_UNITS > this.units.length) {
      const grown = new Uint16Array(this.units.length * 2);
      grown.set(this.units);
      this.units = grown;
    }
    this.units[this.length++] = tag;
  }

  string(text: string): void {
    const { units } = this;
    const count = text.length;
    if (count > SHORT_CHARS) {
      units[this.length++] = LONG;
      this.long ??= [];
      this.long.push(text);
      return;
    }
    let at = this.length;
    units[at++] = count;
    for (let i = 0; i < count; i++) units[at++] = text.charCodeAt(i);
    this.length = at;
  }

  private value(value: unknown, depth: number): void {
    if (++this.values > maxArgValues) throw new RangeError('too many values');
    if (typeof value === 'string') {
      this.tag(STRING);
      this.string(value);
    } else if (typeof value === 'number') {
      this.tag(NUMBER);
      double.setFloat64(0, value);
      for (let at = 0; at < 8; at += 2) this.units[this.length++] = double.getUint16(at);
    } else if (typeof value === 'boolean') {
      this.flag(value);
    } else if (typeof value === 'bigint') {
      this.tag(BIGINT);
      this.string(value.toString());
    } else if (value === null || value === undefined) {
      this.tag(NULL);
    } else if (depth >= maxArgDepth) {
      throw new RangeError('too deep');
    } else if (Array.isArray(value)) {
      this.tag(ARRAY);
      for (let i = 0; i < value.length; i++) this.value(jsonView(value[i], i), depth + 1);
      this.tag(ARRAY_END);
    } else {
      this.tag(OBJECT);
      const keys = Object.keys(value);
      if (keys.length === 0 && this.refusesOpaque && !isPlain(value)) throw new TypeError('opaque');
      for (const key of keys) {
        const member = jsonView((value as Record<string, unknown>)[key], key);
        if (member === undefined) continue;
        this.tag(MEMBER);
        this.string(key);
        this.value(member, depth + 1);
      }
      this.tag(OBJECT_END);
    }
  }
}

/** `value` as it is keyed; `undefined` if JSON has no place for it. */
function jsonView(value: unknown, key: string | number): unknown {
  if (typeof value !== 'object') {
    return typeof value === 'function' || typeof value === 'symbol' ? undefined : value;
  }
  if (value === null) return null;
  const { toJSON, constructor: type } = value as { toJSON?: unknown; constructor: unknown };
  if (typeof toJSON !== 'function' && (type === Object || type === Array)) return value;
  if (ArrayBuffer.isView(value)) return bytes(Buffer.from(value.buffer, value.byteOffset, value.byteLength));
  const seen: unknown = typeof toJSON === 'function' ? toJSON.call(value, String(key)) : value;
  if (seen instanceof Map || seen instanceof Set) return { '\0entries': [...seen] };
  if (seen instanceof ArrayBuffer) return bytes(Buffer.from(seen));
  if (seen instanceof Number || seen instanceof String || seen instanceof Boolean) return seen.valueOf();
  return typeof seen === 'object' ? seen : jsonView(seen, key);
}

/** Also true of another realm's plain objects. */
function isPlain(value: object): boolean {
  const prototype = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

function bytes(buffer: Buffer): object {
  return { '\0bytes': buffer.toString('latin1') };
}

/** Empty while a tape is being written, since a getter or `toJSON` may call a guard. */
let idle: Tape | undefined;

function borrow(): Tape {
  const tape = idle ?? new Tape();
  idle = undefined;
  return tape;
}

export function giveBack(tape: Tape): void {
  tape.reset();
  if (tape.units.length === KEPT_UNITS) idle = tape;
}

export interface CallHead {
  readonly id: string;
  readonly name: string;
  readonly polling?: boolean | undefined;
  readonly dedupe?: boolean | undefined;
}

/** Outside agent-core, string arguments are raw JSON. The caller gives the tape back. */
export function callTape(head: CallHead, args: unknown, forAgentCore: boolean): Tape {
  const tape = borrow();
  tape.string(head.id);
  tape.string(head.name);
  tape.flag(head.polling);
  tape.flag(head.dedupe);
  tape.refusesOpaque = !forAgentCore;
  if (!forAgentCore && typeof args === 'string') {
    tape.tag(RAW_JSON);
    tape.string(args);
  } else {
    tape.tryValue(args);
  }
  return tape;
}

export function hashMedia(parts: unknown[]): string {
  const tape = borrow();
  tape.tryValue(parts);
  const hash = native.hashMedia(tape.units, tape.length, tape.long);
  giveBack(tape);
  return hash;
}
