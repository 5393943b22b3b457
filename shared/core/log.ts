export const LOG_LEVELS = ['debug', 'info', 'warn'] as const;

export type LogFields = Record<string, unknown>;

export type Log = Record<(typeof LOG_LEVELS)[number], (message: string, fields: LogFields) => void>;
