// A real Valkey on loopback: the one on PATH, or else conda-forge's. Run as a program, it prints the
// command that reaches it as JSON, and ends when its input does.

import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import path from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';

/** The folder of its programs, which is empty if they are on PATH. */
function install() {
  if (spawnSync('valkey-server', ['--version']).status === 0) return '';
  const prefix = fileURLToPath(new URL('../../target/valkey', import.meta.url));
  if (!fs.existsSync(path.join(prefix, 'bin/valkey-cli'))) {
    // Two suites may get here at once, and micromamba moves nothing into place atomically.
    const own = `${prefix}-${process.pid}`;
    execFileSync('micromamba', ['create', '-qy', '-p', own, '-c', 'conda-forge', 'valkey-server']);
    try {
      fs.symlinkSync(own, prefix);
    } catch (error) {
      if (error.code !== 'EEXIST') throw error;
    }
  }
  return path.join(prefix, 'bin');
}

export async function startValkey() {
  const bin = install();
  const probe = net.createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const port = String(probe.address().port);
  await once(probe.close(), 'close');

  const args = ['--bind', '127.0.0.1', '--port', port, '--save', ''];
  const server = spawn(path.join(bin, 'valkey-server'), args, { stdio: ['ignore', 'pipe', 'inherit'] });
  const exited = once(server, 'exit');
  for await (const line of createInterface(server.stdout)) {
    if (!line.includes('Ready to accept connections')) continue;
    server.stdout.resume();
    const stop = () => server.kill() && exited;
    return { cli: [path.join(bin, 'valkey-cli'), '-e', '-h', '127.0.0.1', '-p', port], stop };
  }
  throw new Error('valkey-server ended before it was ready');
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const { cli, stop } = await startValkey();
  console.log(JSON.stringify(cli));
  process.stdin.on('end', stop).resume();
}
