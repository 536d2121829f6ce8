export declare function estimateTokens(request: string | object): number;
