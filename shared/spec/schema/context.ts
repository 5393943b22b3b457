import type { Document } from '../../core/documents.ts';
import { isMapping, merge } from '../../core/documents.ts';
import { InvalidSettings, problemsOfIssues } from '../validation/problems.ts';
import { type Settings, settingsSchema } from './settings.ts';

/** CDK context: settings, in the form of `cluster.yaml`, for whatever a cluster leaves unset. */
export const DEFAULTS_CONTEXT = 'muster:defaults';

export function parseWithDefaults(settings: Document, context: unknown = {}): Settings {
  const parsed = settingsSchema.safeParse(merge(readDefaults(context), settings), { reportInput: true });
  if (!parsed.success) throw new InvalidSettings(problemsOfIssues(parsed.error.issues));
  return parsed.data;
}

/** The context's value is text when it comes from the command line. */
function readDefaults(context: unknown): Document {
  const defaults = typeof context === 'string' ? jsonIn(context) : context;
  if (isMapping(defaults)) return defaults;
  const message = 'in the CDK context is no mapping; write it as JSON, like {"network":"none"}';
  throw new InvalidSettings([{ path: [DEFAULTS_CONTEXT], message }]);
}

function jsonIn(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
