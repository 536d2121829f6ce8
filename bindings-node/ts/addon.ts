import { addonPath, platformName } from './platform.js';

function load(): unknown {
  const path = addonPath();
  try {
    return require(path);
  } catch (cause) {
    throw new Error(
      `turnguard could not load its native addon for ${platformName()} from ${path}. ` +
        'If this code is bundled, mark "turnguard" as external. ' +
        'If it came from git, let its build script run (pnpm: add it to onlyBuiltDependencies). ' +
        'On a platform with no prebuilt addon, install Rust and install turnguard from its git URL.',
      { cause },
    );
  }
}

/** The napi crate's exports. Each module that calls it declares the part that it uses. */
export const addon = load();
