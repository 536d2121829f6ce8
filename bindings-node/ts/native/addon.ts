import { existsSync } from 'node:fs';
import { join, resolve, toNamespacedPath } from 'node:path';
import { wrongType } from '../errors.js';
import { constants } from './generated/constants.js';
import { addonName, platformName } from './platform.js';

type Addon = typeof import('./generated/addon.js');

const BUILD_IT = 'install Rust and install turnguard from its git URL, which builds one.';

let givenPath: string | undefined;

/**
 * Says where the native addon is, for code that is bundled: the `.node` file itself, or a folder that
 * holds it under its own name. It is loaded on first use, so call this before then.
 */
export function setAddonPath(path: string): void {
  if (typeof path !== 'string') throw wrongType('path', 'a string', path);
  givenPath = resolve(path);
}

function addonPath(): string | undefined {
  if (givenPath) return givenPath.endsWith('.node') ? givenPath : join(givenPath, addonName());
  // An ESM bundle has no `__dirname`.
  if (typeof __dirname !== 'string') return undefined;
  // Spelled out, so that a tool which traces the files of a deployment finds the addons.
  return resolve(`${__dirname}/../native/turnguard.${platformName()}.node`);
}

/** Some edge runtimes imitate Node on Linux, down to a `dlopen` that only throws. */
function isEdgeRuntime(): boolean {
  const { navigator, process } = globalThis as {
    navigator?: { userAgent?: string };
    process?: { dlopen?: unknown };
  };
  return 'EdgeRuntime' in globalThis || navigator?.userAgent === 'Cloudflare-Workers' || !process?.dlopen;
}

function load(): Addon {
  if (isEdgeRuntime()) {
    throw new Error(
      'turnguard needs a native addon, and this runtime cannot load addons. ' +
        "Run this code on Node.js (in Next.js, `export const runtime = 'nodejs'`).",
    );
  }
  const path = addonPath();
  if (!path || !existsSync(path)) {
    throw new Error(
      `turnguard has no native addon for ${platformName()}${path ? ` at ${path}` : ''}. ` +
        'If this code is bundled, list "turnguard" in the dependencies of the bundled package and mark it ' +
        'as external, or ship the addon and call setAddonPath. ' +
        'If it came from git, let its build script run (pnpm: list it in onlyBuiltDependencies as pnpm says). ' +
        `On a platform with no prebuilt addon, ${BUILD_IT}`,
    );
  }
  const addon = { exports: {} as Addon };
  try {
    // Unlike `require`, this is left alone by bundlers, and works in a single executable.
    process.dlopen(addon, toNamespacedPath(path));
  } catch (cause) {
    throw new Error(
      `turnguard could not load its native addon ${path} (${cause}). ` +
        `Reinstall turnguard. If the addon does not suit this system, ${BUILD_IT}`,
      { cause },
    );
  }
  // One that was copied beside a bundle is easily left behind by an upgrade.
  if (addon.exports.versionConstants?.() !== JSON.stringify({ version: constants.version })) {
    throw new Error(
      `${path} is not the native addon of turnguard ${constants.version}. Copy it again from the package.`,
    );
  }
  return addon.exports;
}

/** The napi crate's exports. The first use loads them, and puts them in the place of this stand-in. */
export let native: Addon = new Proxy({} as Addon, {
  get(_, name: keyof Addon) {
    native = load();
    return native[name];
  },
});
