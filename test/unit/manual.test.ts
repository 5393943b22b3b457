/** The manual, as far as it can be checked against the code. */
import { existsSync, globSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, it } from 'vitest';
import { FUNCTIONS } from '../../infra/bundles.ts';
import { GENERATED_FILES } from '../reference/files.ts';

const PAGES = ['README.md', 'CHANGELOG.md', ...globSync('docs/**/*.md')];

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

const linksIn = (page) =>
  found(proseOf(page), /\]\((?!https?:)([^)]+)\)/g).map((link) => {
    const [path, anchor] = link.split('#');
    return { link, anchor, target: path ? join(dirname(page), path) : page };
  });

it.each(PAGES)('every link and source path in %s leads somewhere', (page) => {
  const links = linksIn(page).filter(
    ({ target, anchor }) => !existsSync(target) || (anchor && !anchorsOf(target).includes(anchor)),
  );
  const paths = found(proseOf(page), /`((?:cli|docs|functions|infra|lab|shared|test)\/[\w./-]*)`/g);

  expect([...links.map(({ link }) => link), ...paths.filter((path) => !existsSync(path))]).toEqual([]);
});

it('the index links to every page', () => {
  const linked = linksIn('docs/README.md').map(({ target }) => target);

  expect(globSync('docs/**/*.md').filter((page) => ![...linked, 'docs/README.md'].includes(page))).toEqual([]);
});

it.each(Object.keys(GENERATED_FILES))('%s is as "npm run reference" writes it', (file) => {
  expect(read(file)).toBe(GENERATED_FILES[file]);
});

it('the architecture names every function', () => {
  const rows = found(read('docs/how-it-works/architecture.md'), /^\| `([\w-]+)` /gm);

  expect(rows.sort()).toEqual(FUNCTIONS.toSorted());
});

it('the page on stored data names every kind of item', () => {
  const source = globSync('shared/store/table/*.ts').map(read).join('\n');
  const kinds = found(source, /\b(?:c|copiedC)ollection\(\s*['`]([\w-]+)/g);
  const listed = found(found(read('docs/reference/stored-data.md'), /^\| Table: ([^|]*)/gm).join(), /`([\w-]+)[^`]*`/g);

  expect(new Set(listed)).toEqual(new Set([...kinds, 'lease']));
});
