import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: { include: ['test/e2e/inside/contracts.ts'], setupFiles: ['test/isolate-aws.ts'], testTimeout: 180_000 },
});
