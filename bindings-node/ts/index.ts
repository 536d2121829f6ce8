export { TurnGuardError, type TurnGuardErrorCode } from './errors.js';
