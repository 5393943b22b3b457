import { readdirSync, readFileSync } from 'node:fs';
import { describe, expect, it, vi } from 'vitest';
import { MINUTE } from '../../../shared/core/clock.ts';
import { differences } from '../checks/differences.ts';
import { anAccount } from '../scenarios/support/cluster.ts';
import type { Mutant } from './mutant.ts';

// What a flawed Muster calls says nothing of the grants that the real one needs.
vi.stubEnv('MUSTER_ACTIONS_FILE', '');

const CHECKS = new URL('../checks/', import.meta.url);
const modules = import.meta.glob(['./**/*.ts', '!./**/*.test.ts'], { eager: true });
const mutantsOf = (file: string): Mutant[] => modules[`./${file}`]?.MUTANTS ?? [];
const checks = readdirSync(CHECKS, { recursive: true })
  .filter((file) => file.endsWith('.ts'))
  .map((file) => ({ file, source: readFileSync(new URL(file, CHECKS), 'utf8') }));

/** For each call of `violate`, the longest part of its message that is always the same. */
function messagesIn(source: string): string[] {
  return [...source.matchAll(/\bviolate\(\s*(?:(['"`])(.*?)\1,?\s*\)|(.*))/g)].map(
    ([, , text, other]) => other ?? text.split(/\$\{.*?\}/).toSorted((a, b) => b.length - a.length)[0],
  );
}

/** What the functions that judge a cluster at rest can say, with `*` for each part that varies. */
function clausesIn(source: string): string[] {
  const code = source.match(/function (unsettled|\w+Problems)\(.*?\n}/gs)?.join('\n') ?? '';
  const texts = code.replace(/^\s*\/\/.*/gm, '').matchAll(/differences\(\s*'(.*?)'|(['`])(.*?)\2/g);
  return [...texts].flatMap(([, what, , text]) => {
    if (what) return differences(what, ['wanted'], ['*']).map((each) => each.replace('wanted', '*'));
    return text.includes(' ') ? text.replace(/\$\{.*?\}/g, '*') : [];
  });
}

function patternOf(text: string): string {
  return RegExp.escape(text).replaceAll('\\*', '[^;]*');
}

/** The longest that fits, since `* is *` fits most. */
function clauseOf(violation: string, clauses: string[]): string | undefined {
  const fitting = clauses.filter((clause) => new RegExp(`^${patternOf(clause)}$`).test(violation));
  return fitting.toSorted((a, b) => b.length - a.length)[0];
}

async function live({ shape, scenario, isFromCreation, settlesWithin = 8 * MINUTE }: Mutant, alter): Promise<void> {
  const inForce = {};
  const simulation = anAccount({ ...shape, alter: inForce }).create(shape?.workers ?? 0);
  if (!isFromCreation) {
    await simulation.settle();
    await simulation.until('no function runs', () => simulation.functions.running().length === 0);
  }
  Object.assign(inForce, alter);
  await scenario?.(simulation);
  await simulation.runFor(MINUTE);
  await simulation.settle(settlesWithin);
}

describe.each(checks)('$file', ({ file, source }) => {
  it(`has a mutant in mutants/${file} for each violation that it reports`, () => {
    const isShown = (message: string) => mutantsOf(file).some(({ violation }) => violation.includes(message.trim()));
    expect(messagesIn(source).filter((message) => !isShown(message))).toEqual([]);
  });

  for (const mutant of mutantsOf(file)) {
    it(`fails a Muster that ${mutant.flaw}`, async () => {
      await expect(live(mutant, mutant.alter)).rejects.toThrow(new RegExp(patternOf(mutant.violation)));
      if (mutant.scenario || mutant.isFromCreation) await live(mutant, {});
    });
  }
});

it('finds the message of every call', () => {
  const source = `violate('one thing'); if (a) world.violate(\n\`\${id} is \${b ? 'c' : 'd'} too early\`,\n); violate(text);`;
  expect(messagesIn(source)).toEqual(['one thing', ' too early', 'text);']);
});

it('has a mutant for each clause of a cluster at rest', () => {
  const sources = [...checks.map(({ source }) => source), readFileSync(new URL('../world/addons.ts', CHECKS), 'utf8')];
  // The first is not Muster's doing, and the others are names that are compared.
  const noFlaws = ['the stack is updating', '* (healthy)', '* (*)', '* at *'];
  const clauses = sources.flatMap(clausesIn).filter((clause) => !noFlaws.includes(clause));
  const mutants = ['settled.ts', 'settled-control-plane.ts'].flatMap(mutantsOf);
  const shown = mutants.map(({ violation }) => clauseOf(violation, clauses));
  expect(clauses).toEqual(expect.arrayContaining(['* is cordoned', '* is outdated', 'the inventory * is missing']));
  expect(clauses.filter((clause) => !shown.includes(clause))).toEqual([]);
});

it('runs every mutant', () => {
  const names = checks.map(({ file }) => `./${file}`);
  expect(Object.keys(modules).filter((name) => modules[name].MUTANTS && !names.includes(name))).toEqual([]);
});
