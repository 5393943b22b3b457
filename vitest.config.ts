import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';
import { LAB_SUITES } from './test/lab-suites.ts';

const MINUTE = 60_000;

export default defineConfig({
  // The examples import the package by its name.
  resolve: { alias: { 'cdk-muster': fileURLToPath(new URL('infra/index.ts', import.meta.url)) } },
  test: {
    setupFiles: ['test/isolate-aws.ts'],
    // By default a machine with two cores would use one.
    maxWorkers: 2,
    // Limits only end a test that hangs. None measures speed.
    testTimeout: 8 * MINUTE,
    hookTimeout: 15 * MINUTE,
    projects: [
      { extends: true, test: { name: 'unit', include: ['test/{unit,infra}/**/*.test.ts'] } },
      {
        extends: true,
        test: { name: 'simulation', include: ['test/simulation/**/*.test.ts'], exclude: ['**/long/**'] },
      },
      ...LAB_SUITES.filter(({ missing }) => missing.length === 0).map(({ name, folder }, index) => ({
        extends: true,
        // One lab at a time.
        test: { name, include: [`${folder}/*.test.ts`], fileParallelism: false, sequence: { groupOrder: index + 1 } },
      })),
    ],
  },
});
