import { readdirSync, readFileSync } from 'node:fs';
import { describe, expect, it, vi } from 'vitest';
import { MINUTE } from '../../../shared/clock.ts';
import { aCluster } from '../scenarios/setting.ts';
import type { Mutant } from './mutant.ts';

// What a flawed Muster calls says nothing of the grants that the real one needs.
vi.stubEnv('MUSTER_ACTIONS_FILE', '');

const CHECKS = new URL('../checks/', import.meta.url);
const modules = import.meta.glob(['./*.ts', '!./*.test.ts'], { eager: true });
const mutantsOf = (file: string): Mutant[] => modules[`./${file}`]?.MUTANTS ?? [];
const checks = readdirSync(CHECKS).map((file) => ({ file, source: readFileSync(new URL(file, CHECKS), 'utf8') }));

/** For each call of `violate`, the longest part of its message that is always the same. */
function messagesIn(source: string): string[] {
  return [...source.matchAll(/\bviolate\(\s*(?:(['"`])(.*?)\1,?\s*\)|(.*))/g)].map(
    ([, , text, other]) => other ?? text.split(/\$\{.*?\}/).toSorted((a, b) => b.length - a.length)[0],
  );
}

async function live({ shape, story }: Mutant, alter): Promise<void> {
  const inForce = {};
  const simulation = await aCluster({ ...shape, alter: inForce });
  await simulation.until('no function runs', () => simulation.functions.running().length === 0);
  Object.assign(inForce, alter);
  await story?.(simulation);
  await simulation.runFor(MINUTE);
  await simulation.settle(8 * MINUTE);
}

describe.each(checks)('$file', ({ file, source }) => {
  it(`has a mutant in mutants/${file} for each violation that it reports`, () => {
    const isShown = (message: string) => mutantsOf(file).some(({ violation }) => violation.includes(message.trim()));
    expect(messagesIn(source).filter((message) => !isShown(message))).toEqual([]);
  });

  for (const mutant of mutantsOf(file)) {
    it(`fails a Muster that ${mutant.flaw}`, async () => {
      await expect(live(mutant, mutant.alter)).rejects.toThrow(mutant.violation);
      if (mutant.story) await live(mutant, {});
    });
  }
});

it('finds the message of every call', () => {
  const source = `violate('one thing'); if (a) world.violate(\n\`\${id} is \${b ? 'c' : 'd'} too early\`,\n); violate(text);`;
  expect(messagesIn(source)).toEqual(['one thing', ' too early', 'text);']);
});

it('runs every mutant', () => {
  const names = checks.map(({ file }) => `./${file}`);
  expect(Object.keys(modules).filter((name) => modules[name].MUTANTS && !names.includes(name))).toEqual([]);
});
