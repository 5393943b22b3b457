/** Reads what the node scripts print. */

/** What Run Command adds to the output of a script that fails. */
const AGENT_LINE = /^\s*$|^-+ERROR-+$|^failed to run commands/;

/** The script's own last line, which is where it says why it failed. */
export function lastLineOf(output = ''): string | undefined {
  return output
    .split('\n')
    .findLast((line) => !AGENT_LINE.test(line))
    ?.trim();
}

/** The certificate that the machine's next envelope is to be sealed to. */
export function recipientIn(output: string): string | undefined {
  return /^recipient: ([A-Za-z0-9+/=]+)$/m.exec(output)?.[1];
}
