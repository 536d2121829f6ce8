// The types that cross into the bindings, read from core's source, for the tests that hold the
// TypeScript and Python types to them. Run as a program, it prints them as JSON.

import fs from 'node:fs';
import { fileURLToPath } from 'node:url';

const folder = new URL('../../core/src/', import.meta.url);
const source = fs
  .readdirSync(folder, { recursive: true })
  .filter((file) => file.endsWith('.rs'))
  .map((file) => fs.readFileSync(new URL(file, folder), 'utf8'))
  .join('')
  .replace(/^ *\/\/.*\n/gm, '');

const snake = (name) => name.replace(/\B[A-Z]/g, '_$&').toLowerCase();
const bodyOf = (kind, name) => source.match(new RegExp(`^pub\\S* ${kind} ${name} \\{\n(.*?)^\\}`, 'ms'))?.[1];
const words = (name) => [...bodyOf('enum', name).matchAll(/^ {4}(\w+),$/gm)].map(([, word]) => snake(word));

/** `number`, `string`, `boolean`, the list of an enum's words, or `other`. */
function kindOf(type) {
  const inner = type.replace(/^Option<(.*)>$/, '$1');
  if (/^u(8|32|64|size)$/.test(inner)) return 'number';
  if (/^\w+$/.test(inner) && bodyOf('enum', inner)) return words(inner);
  return { String: 'string', bool: 'boolean' }[inner] ?? 'other';
}

function fieldsIn(body) {
  const fields = [...body.matchAll(/^(?: *#\[serde\((.*)\)\]\n)? +(?:pub\S* )?(\w+): (.*),$/gm)];
  const crossing = fields.filter(([, serde]) => serde !== 'skip' && serde !== 'flatten');
  return Object.fromEntries(crossing.map(([, , name, type]) => [name, kindOf(type)]));
}

const struct = (name) => fieldsIn(bodyOf('struct', name));
const variants = bodyOf('enum', 'EventKind').matchAll(/^ {4}(\w+)(?: \{\n(.*?)^ {4}\}|\((\w+)\))?,$/gms);

export const core = {
  structs: {
    TurnGuardOptions: struct('Options'),
    ...Object.fromEntries(
      ['ToolPolicy', 'ReadTool', 'ToolCall', 'Finalized', 'StepResult', 'Reminder', 'Saved'].map((name) => [
        name,
        struct(name),
      ]),
    ),
  },
  events: Object.fromEntries(
    [...variants].map(([, name, body = '', wrapped]) => [
      snake(name),
      { ...struct('Event'), ...(wrapped ? struct(wrapped) : fieldsIn(body)) },
    ]),
  ),
  errorCodes: words('ErrorCode'),
};

if (process.argv[1] === fileURLToPath(import.meta.url)) console.log(JSON.stringify(core));
