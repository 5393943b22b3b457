/** Where tests keep the IAM actions that each function has used, so that a grant that none uses can be found. */
import { appendFileSync } from 'node:fs';

const noted = new Set<string>();

export function recordAction(functionName: string, action: string): void {
  const line = `${functionName} ${action}\n`;
  if (noted.has(line)) return;
  noted.add(line);
  const file = process.env.MUSTER_ACTIONS_FILE;
  if (file) appendFileSync(file, line);
}
