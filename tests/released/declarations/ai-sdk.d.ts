import type { streamText, ToolSet } from 'ai' with { 'resolution-mode': 'import' };
import type { CapOptions } from './cap.js';
import type { TurnGuardOptions } from './types.js';
export interface WithTurnGuardOptions extends Omit<TurnGuardOptions, 'concurrent'> {
    readonly cap?: CapOptions | undefined;
}
type StreamSettings<Tools extends ToolSet> = Parameters<typeof streamText<Tools>>[0];
type Hints<Tools extends ToolSet> = {
    readonly tools?: Tools | undefined;
} & {
    readonly [Name in Exclude<keyof StreamSettings<ToolSet>, 'tools' | 'model' | 'output'>]?: NoInfer<StreamSettings<Tools>[Name]> | NonNullable<unknown> | undefined;
};
export declare function withTurnGuard<Given extends object, Tools extends ToolSet = ToolSet>(settings: Given & Hints<Tools>, options?: WithTurnGuardOptions): NoInfer<Given>;
export {};
