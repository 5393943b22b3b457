/**
 * Machines from one version of a launch template have the same hash of settings. So EC2 is asked about a few of them,
 * and about each of the others only when its turn comes.
 */
import type { Instance } from '../../../shared/clients/aws/auto-scaling.ts';
import type { Machine } from '../../../shared/clients/aws/ec2.ts';
import { isUnknown } from '../../../shared/core/observed.ts';
import type { GroupMember } from './world.ts';

/** More than one, since a person can change a machine's tags. */
const SAMPLE_SIZE = 3;

/** An instance whose template is not known is like no other. */
function kindOf({ id, group, template }: Instance): string {
  return `${group} ${template ?? id}`;
}

export function sampleOf(instances: readonly Instance[]): Instance[] {
  return [...Map.groupBy(instances, kindOf).values()].flatMap((alike) => alike.slice(0, SAMPLE_SIZE));
}

/** Gives a sample to each worker with an earlier template whose machine was not read, if those that were read agree. */
export function withSamples(members: readonly GroupMember[]): GroupMember[] {
  const older = members.filter(({ instance }) => instance.role === 'worker' && !instance.hasLatestTemplate);
  const samples = new Map<string, Machine | undefined>();
  for (const [kind, alike] of Map.groupBy(older, ({ instance }) => kindOf(instance))) {
    const read = alike.flatMap(({ machine }) => (machine && !isUnknown(machine) ? machine : []));
    if (new Set(read.map(({ machineHash }) => machineHash)).size === 1) samples.set(kind, read[0]);
  }
  return members.map((each) => {
    const sample = each.machine ? undefined : samples.get(kindOf(each.instance));
    return sample ? { ...each, sample } : each;
  });
}
