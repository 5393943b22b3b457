/** Seeds derived from the code, so that each change tries new ones and one commit always tries the same. */
import { createHash } from 'node:crypto';
import { globSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

const SOURCES = ['{cli,functions,infra,lab,shared,test}/**/*.{ts,sh}', 'package-lock.json'];
/** Above those of any search by hand, and within what `--seed` takes. */
const [FIRST, RANGE] = [1e8, 8e8];

/** They are consecutive, so that ten have each variant. */
export function derivedSeeds(root: string, count: number): number[] {
  const hash = createHash('sha256');
  for (const path of globSync(SOURCES, { cwd: root }).sort()) hash.update(path).update(readFileSync(join(root, path)));
  const first = FIRST + (hash.digest().readUInt32BE() % RANGE);
  return Array.from({ length: count }, (_, index) => first + index);
}
