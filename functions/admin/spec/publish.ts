import { CONTROLLER_TAG } from '../../../shared/api/custom-resources.ts';
import { chunks } from '../../../shared/clients/aws/aws.ts';
import type { Stack } from '../../../shared/clients/aws/stack.ts';
import type { Write } from '../../../shared/clients/aws/table.ts';
import type { Clock } from '../../../shared/core/clock.ts';
import { isErrorNamed } from '../../../shared/core/errors.ts';
import { isStackRollingBack } from '../../../shared/core/stack-status.ts';
import { generateAuthorities } from '../../../shared/pki/authorities.ts';
import { NETWORK_RELEASE } from '../../../shared/spec/defaults.ts';
import type { Spec } from '../../../shared/spec/spec.ts';
import { changeErrors } from '../../../shared/spec/validation/changes.ts';
import { installedCilium } from '../../../shared/spec/versions/cilium.ts';
import { readAuthorities, storeAuthorities } from '../../../shared/store/secrets.ts';
import { addonRecords } from '../../../shared/store/table/addons.ts';
import { CLUSTER_ID, inits } from '../../../shared/store/table/cluster.ts';
import { putFingerprints } from '../../../shared/store/table/revisions.ts';
import { specs } from '../../../shared/store/table/spec.ts';
import { backfillRevisions } from '../../../shared/store/upgrades.ts';
import { retryUntilVisible, withRetries } from '../retry.ts';
import type { SpecClients } from './clients.ts';
import { inheritFrom } from './inherit.ts';
import { clusterInfoOf, importCluster } from './start-from.ts';

/** The only place where authorities are made: an update that finds none must not quietly start another cluster. */
export async function createSpec(publisher: SpecClients, spec: Spec): Promise<void> {
  const { authorities, archive, table, clock } = publisher;
  // A request that comes twice must not set back a cluster that has begun.
  if (await specs.get(table, CLUSTER_ID)) return;
  await refuseNamesake(publisher, spec);
  if (spec.startFrom) await importCluster(publisher, spec, spec.startFrom);
  else if (!(await authorities.read())) await makeAuthorities(publisher);
  await archive.writeClusterInfo(
    clusterInfoOf(spec, await retryUntilVisible(clock, () => readAuthorities(authorities))),
  );
  await publish(publisher, spec);
}

async function makeAuthorities({ authorities, clock }: SpecClients): Promise<void> {
  try {
    await storeAuthorities(authorities, await generateAuthorities(clock.now()));
  } catch (error) {
    // An earlier try has made them, and reads do not show that yet.
    if (!isErrorNamed(error, 'ResourceExistsException')) throw error;
  }
}

/** This cluster's controller, and its teardown, would take them for their own. */
async function refuseNamesake({ loadBalancers, clock }: SpecClients, { name }: Spec): Promise<void> {
  const [taken] = await withRetries(clock, loadBalancers);
  if (!taken) return;
  throw new Error(`${taken} has the tag ${CONTROLLER_TAG}=${name} already: choose another name, or delete it`);
}

export async function updateSpec(publisher: SpecClients, spec: Spec): Promise<void> {
  const { table, stack, clock } = publisher;
  let next = spec;
  let earlier: Write[] = [];
  try {
    const [current, init, network] = await Promise.all([
      specs.get(table, CLUSTER_ID),
      inits.get(table, CLUSTER_ID),
      addonRecords.get(table, NETWORK_RELEASE),
    ]);
    if (current) next = inheritFrom(current.spec, spec, installedCilium(current.spec, network?.applied));
    const objections = current ? changeErrors(spec, current.spec, init, network?.applied) : [];
    if (objections.length > 0) throw new Error(objections.join('; '));
    if (current) earlier = await backfillRevisions(table, current.spec, next);
  } catch (error) {
    if (!(await isRollingBack(stack, clock))) throw error;
  }
  await publish(publisher, next, earlier);
}

/** A rollback that is refused leaves the stack stuck. */
export async function isRollingBack(stack: Stack, clock: Clock): Promise<boolean> {
  return isStackRollingBack(await withRetries(clock, () => stack.status()));
}

/** A transaction holds 100 items, and each of these has a copy. */
const WRITES_PER_TRANSACTION = 50;

async function publish({ table, clock }: SpecClients, spec: Spec, earlier: readonly Write[] = []): Promise<void> {
  for (const writes of [earlier, putFingerprints(spec)].flatMap((all) => chunks(all, WRITES_PER_TRANSACTION)))
    await withRetries(clock, () => table.write(writes));
  await withRetries(clock, () => table.write([specs.put(CLUSTER_ID, { spec, publishedAt: clock.now() })]));
}
