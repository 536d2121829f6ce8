import type { ReadTool, Reminder, Saved, TurnGuardEvent } from './types.js';
type Handle<Name> = {
    readonly handle: Name;
};
export type SettingsHandle = Handle<'settings'>;
export type Cut = Handle<'cut'>;
export interface Plan {
    refusal?: string;
    cut?: Cut;
    before: string;
    after: string;
    reminder?: Reminder;
    stopTurn: boolean;
    events: TurnGuardEvent[];
}
export interface Offloaded {
    preview: string;
    saved?: Saved;
    saveError?: string;
}
export interface TextPart {
    index: number;
    inResource: boolean;
}
export interface Layout {
    texts: TextPart[];
    textType: string;
}
export interface SavedOutputTool {
    readonly name: string;
    readonly description: string;
    readonly parameters: {
        type: 'object';
        [keyword: string]: unknown;
    };
    readonly readTool: ReadTool;
}
export declare const RUN = -1;
export declare const REFUSE = -2;
export declare const RUN_UNPLANNED = -3;
export declare const END_STEP = 1;
export declare const BEGIN_STEP = 2;
export declare const RAN = 1;
export declare const IS_ERROR = 2;
export declare const IS_NOT_ERROR = 4;
export declare const STOP_TURN = 8;
export declare const TEXT_IS_DIGEST = 16;
export declare const CARRIES_DIGEST = 32;
export declare const PLAN = 64;
export declare const native: {
    constants(): string;
    newSettings(options: string, forAgentCore: boolean): SettingsHandle;
    describeSettings(settings: SettingsHandle): string;
    planForCount(settings: SettingsHandle, name: string, id: string, chars: number, count: string): string;
    cutAlone(settings: SettingsHandle, chars: number): string;
    agentCoreSuffix(settings: SettingsHandle, level: number, count: number): string;
    layoutOf(outline: string, knownToBeParts: boolean): string;
    newTurn(settings: SettingsHandle, snapshot: string | undefined): Handle<'turn'>;
    slotOf(turn: Handle<'turn'>): number;
    snapshot(slot: number): string;
    stopped(slot: number): boolean;
    moveOn(slot: number, moves: number): void;
    check(slot: number, moves: number, tape: Uint16Array, length: number, long: string[] | undefined): number;
    followsItself(slot: number, index: number): boolean;
    claim(slot: number, id: string, hasResult: boolean): number;
    judge(slot: number, index: number, flags: number, chars: number, text?: string, media?: string): string | null;
    planStep(slot: number): string | null;
    hashMedia(tape: Uint16Array, length: number, long: string[] | undefined): string;
    newAnswer(): Handle<'answer'>;
    readAnswer(answer: Handle<'answer'>, slice: string, last: boolean): void;
    digestAnswer(answer: Handle<'answer'>, media: string | undefined): string;
    newOffload(settings: SettingsHandle, name: string, id: string, args: string, cut: string, toStore: boolean, hostDir: string | undefined): Handle<'offload'>;
    pushSlice(offload: Handle<'offload'>, slice: string, last: boolean): Promise<string | null>;
    finishOffload(offload: Handle<'offload'>, stored: boolean | undefined, pathOrError: string): string;
    readSavedOutput(settings: SettingsHandle, args: string): Promise<string>;
};
export declare const constants: {
    readonly sliceChars: number;
    readonly maxArgDepth: number;
    readonly maxArgValues: number;
    readonly stoppedText: string;
    readonly refusedRepeatText: string;
    readonly lostResultText: string;
    readonly stepAbandoned: string;
    readonly savedOutputTool: SavedOutputTool;
};
export {};
