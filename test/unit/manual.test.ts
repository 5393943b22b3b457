/** The manual, as far as it can be held to the code. */
import { existsSync, globSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { EXAMPLES } from '../../cli/examples.ts';
import { FUNCTIONS } from '../../infra/bundles.ts';
import { WAIT_REASONS } from '../../shared/core/wait-reasons.ts';

const read = (file) => readFileSync(file, 'utf8');
const proseOf = (page) => read(page).replace(/^```.*?^```/gms, '');
const found = (text, pattern) => [...text.matchAll(pattern)].map(([, first]) => first);

/** As GitHub makes them. */
const anchorsOf = (page) =>
  found(proseOf(page), /^#+ (.*)$/gm).map((heading) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

it.each(['README.md', ...globSync('docs/*.md')])('every link in %s leads somewhere', (page) => {
  const broken = found(proseOf(page), /\]\((?!https?:)([^)]+)\)/g).filter((link) => {
    const [path, anchor] = link.split('#');
    const target = path ? join(dirname(page), path) : page;
    return !existsSync(target) || (anchor && !anchorsOf(target).includes(anchor));
  });

  expect(broken).toEqual([]);
});

describe('commands.md', () => {
  const page = read('docs/commands.md');

  it('has every wait reason, and no other', () => {
    expect(found(page.split('\n## Waits')[1], /^\| `([\w-]+)`/gm).sort()).toEqual(WAIT_REASONS.toSorted());
  });

  it('has every command', () => {
    const commands = found(Object.keys(EXAMPLES).join('\n'), /^muster (?!lab)(.*)$/gm);

    expect(commands.filter((command) => !page.includes(`\`${command}\``))).toEqual([]);
  });
});

describe('architecture.md', () => {
  const page = read('docs/architecture.md');

  it('has every function', () => {
    expect(found(page, /^\| `([\w-]+)` /gm).sort()).toEqual(FUNCTIONS.toSorted());
  });

  it('has every kind of record', () => {
    const source = globSync('{shared,functions}/**/*.ts').map(read).join('\n');
    const kinds = found(source, /\b(?:c|copiedC)ollection\(\s*['`]([\w-]+)/g);
    const listed = found(found(page, /^\| Table: ([^|]*)/gm).join(), /`([\w-]+)[^`]*`/g);

    expect(new Set(listed)).toEqual(new Set([...kinds, 'lease']));
  });
});
