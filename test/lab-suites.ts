import { missingForFullLab, missingForLightLab } from '../lab/tools/prerequisites.ts';

const DEPTHS = [
  { name: 'light', folder: 'test/light', depth: 'light', missing: missingForLightLab() },
  { name: 'e2e', folder: 'test/e2e', depth: 'full', missing: missingForFullLab() },
];

/** The vitest projects that need a lab or take long, in the order that they run, each with what this host lacks for it. */
export const LAB_SUITES = [
  ...DEPTHS.map((suite) => ({ ...suite, isLong: false })),
  { name: 'simulation-long', folder: 'test/simulation/long', depth: 'simulation', missing: [], isLong: true },
  ...DEPTHS.map((suite) => ({ ...suite, name: `${suite.name}-long`, folder: `${suite.folder}/long`, isLong: true })),
];
