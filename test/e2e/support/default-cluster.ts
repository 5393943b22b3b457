import { beforeAll, beforeEach } from 'vitest';
import { collectTokens } from '../scenarios/secret-leaks.ts';
import { useLab } from './lab.ts';
import { installTenant } from './workloads/tenant.ts';

/** The checkout's cluster.yaml in a full lab with workloads, and every token that it has held since its API came up. */
export function useDefaultCluster(name) {
  const lab = useLab(name);
  const tokens = collectTokens(lab);

  beforeAll(async () => {
    await lab.tryLab('down', '--force');
    await Promise.all([lab.lab('up'), tokens.start()]);
    await installTenant(lab, 'control-plane');
  });

  beforeEach(async (context) => {
    lab.showJournalOnFailure(context);
    await lab.ask('clearFaults', {});
  });

  return { lab, tokens };
}
