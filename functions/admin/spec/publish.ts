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
import { objectionsTo } from '../../../shared/spec/validation/changes.ts';
import { installedCilium } from '../../../shared/spec/versions/cilium.ts';
import { readAuthorities, storeAuthorities } from '../../../shared/store/secrets.ts';
import { addons } from '../../../shared/store/table/addons.ts';
import { inits, ONLY } from '../../../shared/store/table/cluster.ts';
import { storingFingerprints } from '../../../shared/store/table/revisions.ts';
import { specs } from '../../../shared/store/table/spec.ts';
import { adoptingEarlierSpec } from '../../../shared/store/upgrades.ts';
import { oncePropagated, persistently } from '../retry.ts';
import type { Publisher } from './clients.ts';
import { succeeding } from './inherit.ts';
import { noteOn, takeUp } from './start-from.ts';

/** The only place where authorities are made: an update that finds none must not quietly start another cluster. */
export async function createSpec(publisher: Publisher, spec: Spec): Promise<void> {
  const { authorities, archive, table, clock } = publisher;
  // A request that comes twice must not set back a cluster that has begun.
  if (await specs.get(table, ONLY)) return;
  await refuseNamesake(publisher, spec);
  if (spec.startFrom) await takeUp(publisher, spec, spec.startFrom);
  else if (!(await authorities.read())) await makeAuthorities(publisher);
  await archive.writeClusterNote(noteOn(spec, await oncePropagated(clock, () => readAuthorities(authorities))));
  await publish(publisher, spec);
}

async function makeAuthorities({ authorities, clock }: Publisher): Promise<void> {
  try {
    await storeAuthorities(authorities, await generateAuthorities(clock.now()));
  } catch (error) {
    // An earlier try has made them, and reads do not show that yet.
    if (!isErrorNamed(error, 'ResourceExistsException')) throw error;
  }
}

/** This cluster's controller, and its teardown, would take them for their own. */
async function refuseNamesake({ loadBalancers, clock }: Publisher, { name }: Spec): Promise<void> {
  const [taken] = await persistently(clock, loadBalancers);
  if (!taken) return;
  throw new Error(`${taken} has the tag ${CONTROLLER_TAG}=${name} already: choose another name, or delete it`);
}

export async function updateSpec(publisher: Publisher, spec: Spec): Promise<void> {
  const { table, stack, clock } = publisher;
  let next = spec;
  let earlier: Write[] = [];
  try {
    const [current, init, network] = await Promise.all([
      specs.get(table, ONLY),
      inits.get(table, ONLY),
      addons.get(table, NETWORK_RELEASE),
    ]);
    if (current) next = succeeding(current.spec, spec, installedCilium(current.spec, network?.applied));
    const objections = current ? objectionsTo(spec, current.spec, init, network?.applied) : [];
    if (objections.length > 0) throw new Error(objections.join('; '));
    if (current) earlier = await adoptingEarlierSpec(table, current.spec, next);
  } catch (error) {
    if (!(await isRollingBack(stack, clock))) throw error;
  }
  await publish(publisher, next, earlier);
}

/** A rollback that is refused leaves the stack stuck. */
export async function isRollingBack(stack: Stack, clock: Clock): Promise<boolean> {
  return isStackRollingBack(await persistently(clock, () => stack.status()));
}

/** A transaction holds 100 items, and each of these has a copy. */
const WRITES_A_TRANSACTION = 50;

async function publish({ table, clock }: Publisher, spec: Spec, earlier: readonly Write[] = []): Promise<void> {
  for (const writes of [earlier, storingFingerprints(spec)].flatMap((all) => chunks(all, WRITES_A_TRANSACTION)))
    await persistently(clock, () => table.write(writes));
  await persistently(clock, () => table.write([specs.put(ONLY, { spec, publishedAt: clock.now() })]));
}
