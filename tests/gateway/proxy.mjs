// LiteLLM's real proxy on loopback, with turnguard installed from its wheel. LiteLLM pins its own
// dependencies, so it has a virtual environment to itself.

import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import os from 'node:os';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { python as checkoutPython, root, systemPython, venvPython } from '../../scripts/tools.mjs';
import { fileIn, output, packages, withoutRust, withRust } from '../install/support.mjs';
import { CLIENTS } from '../node/wire/clients.mjs';

export const WORKERS = 2;
export const KEY = 'sk-only-for-this-test';
const venv = path.join(root, 'target/gateway');
export const python = venvPython(venv);

/** Keeps the proxy from reaching anything but its models. */
const OFFLINE = {
  LITELLM_TELEMETRY_DISABLED: 'true',
  LITELLM_LOCAL_MODEL_COST_MAP: 'True',
  LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS: 'True',
  LITELLM_LOCAL_AUTOROUTER_PRESETS: 'True',
  LITELLM_LOCAL_BLOG_POSTS: 'True',
  LITELLM_LOCAL_POLICY_TEMPLATES: 'True',
  HF_HUB_OFFLINE: '1',
};

const newFolder = () => fs.mkdtempSync(path.join(os.tmpdir(), 'turnguard-gateway-'));

/** Installs `turnguard[litellm]` and nothing else, so the extra must bring all that the proxy needs. */
export function install() {
  const wheels = packages ?? newFolder();
  const tool = (...args) => output(checkoutPython, ['-m', ...args], { cwd: root, env: withRust });
  if (!packages) tool('maturin', 'build', '--release', '--locked', '--out', wheels);
  if (!fs.existsSync(python)) output(systemPython, ['-m', 'venv', '--without-pip', venv], { env: withRust });
  const flags = ['--quiet', '--system-certs', '--reinstall-package=turnguard', '--python', python];
  tool('uv', 'pip', 'install', ...flags, `${fileIn(wheels, '.whl')}[litellm]`);
  if (!packages) fs.rmSync(wheels, { recursive: true });
}

/** Waits until `condition()` gives something, and returns that. */
export async function until(condition, what, seconds = 300) {
  for (const deadline = Date.now() + seconds * 1000; Date.now() < deadline; await sleep(50)) {
    const found = condition();
    if (found) return found;
  }
  assert.fail(`gave up waiting for ${what}`);
}

async function freePort() {
  const server = net.createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

/** Starts the proxy in a folder that holds only `config` and `files`. `log()` is what it has printed. */
export async function startProxy(config, { files = {}, env } = {}) {
  const [cwd, port] = [newFolder(), await freePort()];
  // JSON is YAML.
  for (const [name, text] of Object.entries({ 'config.yaml': JSON.stringify(config), ...files })) {
    fs.writeFileSync(path.join(cwd, name), text);
  }
  const args = ['--config=config.yaml', '--host=127.0.0.1', `--port=${port}`, `--num_workers=${WORKERS}`];
  const proxy = spawn(
    path.join(path.dirname(python), 'litellm'),
    [...args, '--timeout_worker_healthcheck=300'],
    {
      cwd,
      env: { PATH: withoutRust.PATH, HOME: cwd, TMPDIR: cwd, LITELLM_MASTER_KEY: KEY, ...OFFLINE, ...env },
    },
  );
  const ended = once(proxy, 'close');
  process.once('exit', () => proxy.kill());
  let log = '';
  for (const stream of [proxy.stdout, proxy.stderr]) {
    stream.setEncoding('utf8').on('data', (text) => {
      log += text;
    });
  }
  const close = async () => {
    proxy.kill();
    await ended;
    fs.rmSync(cwd, { recursive: true, force: true });
  };
  try {
    await until(() => {
      assert.ok(proxy.exitCode === null && !log.includes('Application startup failed'), log);
      return log.split('Application startup complete').length > WORKERS;
    }, 'the workers to start');
  } catch (error) {
    await close();
    throw error;
  }
  return { url: `http://127.0.0.1:${port}`, cwd, log: () => log, close };
}

/** A provider's real SDK, which asks the proxy for `model`. `fields` and `headers` go in each request. */
export function clientOf({ url }, api, model, { fields, headers, ...options } = {}) {
  const viaProxy = (target, init) =>
    fetch(target, {
      ...init,
      // A new connection for each request, so that a conversation moves between the workers.
      headers: {
        'content-type': 'application/json',
        authorization: `Bearer ${KEY}`,
        connection: 'close',
        ...headers,
      },
      body: JSON.stringify({ ...JSON.parse(init.body), model, ...fields }),
    });
  return CLIENTS[api]({ url, fetch: viaProxy, ...options });
}
