import { existsSync } from 'node:fs';
import { addonPath, platformName } from './platform.js';

const BUILD_IT = 'install Rust and install turnguard from its git URL, which builds one.';

function explain(path: string, cause: unknown): string {
  if (existsSync(path)) {
    return (
      `turnguard could not load its native addon ${path} (${cause}). ` +
      `Reinstall turnguard. If the addon does not suit this system, ${BUILD_IT}`
    );
  }
  return (
    `turnguard has no native addon for ${platformName()} at ${path}. ` +
    'If this code is bundled, mark "turnguard" as external. ' +
    'If it came from git, let its build script run (pnpm: list it in onlyBuiltDependencies as pnpm says). ' +
    `On a platform with no prebuilt addon, ${BUILD_IT}`
  );
}

function load(): unknown {
  const path = addonPath();
  try {
    return require(path);
  } catch (cause) {
    throw new Error(explain(path, cause), { cause });
  }
}

/** The napi crate's exports. Each module that calls it declares the part that it uses. */
export const addon = load();
