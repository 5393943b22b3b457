import { globSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { describe, expect, it } from 'vitest';

const SIMULATION = fileURLToPath(new URL('..', import.meta.url));
/** They look a setting up, or read a version's number or a stored item. */
const NO_DECISIONS = ['groupNamed', 'minorOf', 'decodeBody'];

/** Types, names and units of time may come from the product. */
function borrowedIn(source: string): string[] {
  const imports = source.matchAll(/^import (?!type )([^;]+) from '[./]+(?:shared|functions|infra|cli)\/([^']+)';/gm);
  return [...imports]
    .filter(([, , file]) => file !== 'core/clock.ts' && file !== 'core/names.ts')
    .flatMap(([, names]) => names.split(/[{},]/).map((name) => name.trim()))
    .filter((name) => name && !/^type |_(ANNOTATION|LABEL|TAG|TAINT)$|^CLUSTER$/.test(name))
    .filter((name) => !NO_DECISIONS.includes(name));
}

/** Fields in which Muster records what it may do, and when. A check works those out from the manual's rule. */
function verdictsIn(source: string): string[] {
  const code = source.replace(/\/\*.*?\*\/|\/\/[^\n]*/gs, '');
  return code.match(/(?<=\.)deadline\b|\bdeadline(?=[^{}()]*\} (=|of) )/g) ?? [];
}

describe('a check', () => {
  const files = globSync(['checks/**/*.ts', 'world/actual-state.ts'], { cwd: SIMULATION });

  it.each(files)("calls no decision of the product, and reads no deadline from the product's records: %s", (file) => {
    const source = readFileSync(`${SIMULATION}${file}`, 'utf8');
    expect([...borrowedIn(source), ...verdictsIn(source)]).toEqual([]);
  });

  it('is detected when it does', () => {
    expect(
      borrowedIn("import { type Deadlines, hardDeadline } from '../../../shared/nodes/drain/deadlines.ts';"),
    ).toEqual(['hardDeadline']);
    expect(verdictsIn('const { deadline = 0 } = record; return now >= shutdown.deadline;')).toHaveLength(2);
  });
});
