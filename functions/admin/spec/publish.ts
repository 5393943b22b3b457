import { CONTROLLER_TAG } from '../../../shared/api/custom-resources.ts';
import { chunks } from '../../../shared/clients/aws/aws.ts';
import type { Stack } from '../../../shared/clients/aws/stack.ts';
import type { Write } from '../../../shared/clients/aws/table.ts';
import { retryUntilVisible, withRetries } from '../../../shared/clients/retry.ts';
import type { Clock } from '../../../shared/core/clock.ts';
import { isStackRollingBack } from '../../../shared/core/stack-status.ts';
import { generateAuthorities } from '../../../shared/pki/authorities.ts';
import { NETWORK_RELEASE } from '../../../shared/spec/defaults.ts';
import type { Spec } from '../../../shared/spec/spec.ts';
import { changeErrors } from '../../../shared/spec/validation/changes.ts';
import { installedCilium } from '../../../shared/spec/versions/cilium.ts';
import { readAuthorities, storeFirstAuthorities } from '../../../shared/store/secrets.ts';
import { storeSigningKeys } from '../../../shared/store/signing-keys.ts';
import { addonRecords } from '../../../shared/store/table/addons.ts';
import { CLUSTER_ID, inits } from '../../../shared/store/table/cluster.ts';
import { putFingerprints } from '../../../shared/store/table/revisions.ts';
import { specs } from '../../../shared/store/table/spec.ts';
import { backfillRevisions } from '../../../shared/store/upgrades.ts';
import type { SpecClients } from './clients.ts';
import { recordCluster } from './cluster-info.ts';
import { inheritFrom } from './inherit.ts';
import { importCluster } from './start-from.ts';

/** Only a creation makes certificate authorities: an update that finds none must not start another cluster. */
export async function createSpec(clients: SpecClients, spec: Spec): Promise<void> {
  const { authorities, table, clock } = clients;
  // A repeated request must not reset a cluster that has started.
  if (await specs.get(table, CLUSTER_ID)) return;
  await rejectIfNameTaken(clients, spec);
  if (spec.startFrom) await importCluster(clients, spec, spec.startFrom);
  else if (!(await authorities.read()))
    await storeFirstAuthorities(authorities, await generateAuthorities(clock.now()));
  const stored = await retryUntilVisible(clock, () => readAuthorities(authorities));
  await withRetries(clock, () => storeSigningKeys(clients.signingKeys, stored));
  await recordCluster(clients, spec, stored);
  await publish(clients, spec);
}

/** This cluster's controller and its teardown would treat such load balancers as their own. */
async function rejectIfNameTaken({ loadBalancers, clock }: SpecClients, { name }: Spec): Promise<void> {
  const [taken] = await withRetries(clock, loadBalancers);
  if (!taken) return;
  throw new Error(`${taken} has the tag ${CONTROLLER_TAG}=${name} already: choose another name, or delete it`);
}

export async function updateSpec(clients: SpecClients, spec: Spec): Promise<void> {
  const { table, stack, clock } = clients;
  let next = spec;
  let earlier: Write[] = [];
  try {
    const [current, init, network] = await Promise.all([
      specs.get(table, CLUSTER_ID),
      inits.get(table, CLUSTER_ID),
      addonRecords.get(table, NETWORK_RELEASE),
    ]);
    if (current) next = inheritFrom(current.spec, spec, installedCilium(current.spec, network?.applied));
    const errors = current ? changeErrors(spec, current.spec, init, network?.applied) : [];
    if (errors.length > 0) throw new Error(errors.join('; '));
    await withRetries(clock, () => copySigningKeys(clients));
    if (spec.backups?.replicateTo)
      await recordCluster(clients, spec, await readAuthorities(clients.authorities), current?.spec);
    if (current) earlier = await backfillRevisions(table, current.spec, next);
  } catch (error) {
    if (!(await isRollingBack(stack, clock))) throw error;
  }
  await publish(clients, next, earlier);
}

/** Their secret may be new in this update. */
async function copySigningKeys({ authorities, signingKeys }: SpecClients): Promise<void> {
  if (await authorities.read()) await storeSigningKeys(signingKeys, await readAuthorities(authorities));
}

/** A rollback that is refused leaves the stack stuck. */
export async function isRollingBack(stack: Stack, clock: Clock): Promise<boolean> {
  return isStackRollingBack(await withRetries(clock, () => stack.status()));
}

/** A transaction holds 100 items, and each write here also stores a copy. */
const WRITES_PER_TRANSACTION = 50;

async function publish({ table, clock }: SpecClients, spec: Spec, earlier: readonly Write[] = []): Promise<void> {
  for (const writes of [earlier, putFingerprints(spec)].flatMap((all) => chunks(all, WRITES_PER_TRANSACTION)))
    await withRetries(clock, () => table.write(writes));
  await withRetries(clock, () => table.write([specs.put(CLUSTER_ID, { spec, publishedAt: clock.now() })]));
}
