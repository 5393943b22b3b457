/** Settings and images that have never worked are tried on one machine, and not again once that has failed. */
import type { SendCommandRequest } from '@aws-sdk/client-ssm';
import { nodeFilesIn } from '../../../../lab/scripted/script-inputs.ts';
import type { Write } from '../../../../shared/clients/aws/table.ts';
import { MINUTE, SECOND } from '../../../../shared/core/clock.ts';
import type { JoinRecord } from '../../../../shared/store/table/lifecycle.ts';
import type { RollRequest } from '../../../../shared/store/table/requests.ts';
import type { PublishedSpec } from '../../../../shared/store/table/spec.ts';
import { cluster, instances, stateOf } from '../../world/actual-state.ts';
import type { World } from '../../world/world.ts';
import { MAX_STALENESS } from '../tolerances.ts';

interface Machine {
  readonly id: string;
  readonly group: string;
  readonly imageId: string;
  readonly launchedAt: number;
  /** The user's own files, as `prepare` was last sent them. */
  settings?: string;
  workedAt?: number;
  failedAt?: number;
}

type Aspect = 'settings' | 'imageId';

/** For this long after the settings that worked have failed, others may be the fix. */
const IN_DOUBT_FOR = 30 * MINUTE;

export function checkRevisions(world: World): () => void {
  const { clock, storage } = world;
  const machines = new Map<string, Machine>();
  let lookedAt = 0;

  const peersOf = ({ id, group }: Machine) => [...machines.values()].filter((m) => m.group === group && m.id !== id);
  const deployedAt = () => storage.records<PublishedSpec>('spec')[0]?.publishedAt ?? 0;

  function isUnproven(machine: Machine, aspect: Aspect): boolean {
    const worked = peersOf(machine).filter(({ workedAt }) => workedAt);
    const isAlike = (other: Machine) => other[aspect] === machine[aspect];
    return worked.some(({ workedAt = 0 }) => workedAt < deployedAt() - MAX_STALENESS) && !worked.some(isAlike);
  }

  /** Those that got the same since the last deploy or retry. */
  function alike(machine: Machine, aspect: Aspect): Machine[] {
    const { at = 0, retriedAt = 0 } = storage.records<RollRequest>('roll').find((r) => r.group === machine.group) ?? {};
    const since = Math.max(deployedAt(), at, retriedAt);
    return peersOf(machine).filter((other) => other[aspect] === machine[aspect] && other.launchedAt > since);
  }

  function hasWorkingAlternative(machine: Machine): boolean {
    // A recovery can keep a failed join open for long.
    const open = storage.records<JoinRecord>('join#control-plane').filter(({ failure }) => failure);
    const isRecent = ({ id, failedAt = 0 }: Machine) =>
      clock.now() - failedAt < IN_DOUBT_FOR || open.some(({ instanceId }) => instanceId === id);
    const hasFailedToo = peersOf(machine).some((other) => isRecent(other) && other.settings !== machine.settings);
    return isUnproven(machine, 'settings') && !hasFailedToo;
  }

  function checkPrepare(machine: Machine): void {
    if (!hasWorkingAlternative(machine)) return;
    for (const { id, failedAt } of alike(machine, 'settings')) {
      if (failedAt && failedAt < machine.launchedAt)
        world.violate(`${machine.id} got the settings that failed on ${id}`);
      if (!failedAt && stateOf(world, id) === 'Pending:Wait' && machine.group !== 'control-plane')
        world.violate(`${machine.id} got the settings that are still being tried on ${id}`);
    }
  }

  world.cloud.ec2.onBoot(({ instance: { id, imageId, launchedAt, tags } }) => {
    if (machines.has(id)) return;
    const machine = { id, group: tags['muster/group'] ?? '', imageId, launchedAt };
    machines.set(id, machine);
    const failed = alike(machine, 'imageId').find(({ failedAt }) => failedAt && failedAt < launchedAt - MAX_STALENESS);
    if (failed && isUnproven(machine, 'imageId'))
      world.violate(`${id} was launched with the image that failed on ${failed.id}`);
  });

  world.wire.onWrite(({ name, args: [input] }) => {
    if (name === 'table.write') {
      for (const write of input as Write[]) {
        if (!('put' in write) || write.put.partition !== 'failure') continue;
        const { instanceId: id, group } = JSON.parse(write.put.body);
        // A join can be abandoned before its machine has booted.
        const machine: Machine = machines.get(id) ?? { id, group, imageId: '', launchedAt: clock.now() };
        machines.set(id, { ...machine, failedAt: machine.failedAt ?? clock.now() });
      }
    }
    if (name !== 'ssm.SendCommand') return;
    const { InstanceIds = [], DocumentName, Parameters } = input as SendCommandRequest;
    for (const machine of InstanceIds.flatMap((id) => machines.get(id) ?? [])) {
      if (DocumentName === 'restore' && hasWorkingAlternative(machine))
        world.violate(`${machine.id} restores with settings that have never worked`);
      if (DocumentName !== 'prepare') continue;
      const files = Object.entries(nodeFilesIn(Parameters?.NodeFiles?.[0]));
      machine.settings = JSON.stringify(files.filter(([path]) => /^commands|kubeletconfiguration\d/.test(path)));
      checkPrepare(machine);
    }
  });

  return () => {
    if (clock.now() - lookedAt < SECOND) return;
    lookedAt = clock.now();
    for (const { id, state } of instances(world)) {
      const machine = machines.get(id);
      if (machine && state === 'InService' && cluster(world)?.store.nodes.get(id)?.isReady)
        machine.workedAt ??= lookedAt;
    }
  };
}
