// The way to core: the addon's functions and its constants.

export { native } from './addon.js';
export type * from './generated/addon.js';
export { constants } from './generated/constants.js';
