import { globSync } from 'node:fs';
import { dirname } from 'node:path';
import { expect, it } from 'vitest';

it('no folder holds more than 15 TypeScript files side by side', () => {
  const folders = Map.groupBy(globSync('{cli,functions,infra,lab,shared,test}/**/*.ts'), dirname);

  expect(folders.size).toBeGreaterThan(6);
  expect([...folders].filter(([, files]) => files.length > 15).map(([folder]) => folder)).toEqual([]);
});
