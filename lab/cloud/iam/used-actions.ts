/** Records the IAM actions that each function uses in tests, so that an unused grant can be found. */
import { appendFileSync } from 'node:fs';

const recorded = new Set<string>();

export function recordAction(functionName: string, action: string): void {
  const line = `${functionName} ${action}\n`;
  if (recorded.has(line)) return;
  recorded.add(line);
  const file = process.env.MUSTER_ACTIONS_FILE;
  if (file) appendFileSync(file, line);
}
