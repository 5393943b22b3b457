/** Implements `muster lab fault`. */
import { systemClock } from '../../shared/core/clock.ts';
import { TAGS } from '../../shared/core/names.ts';
import { ZONES } from '../cloud/account.ts';
import { type Instance, isTerminal } from '../cloud/ec2/instance.ts';
import type { Account } from './account.ts';
import { notRunning } from './backends.ts';
import type { Partition } from './partitions.ts';
import { type FaultControl, RETIREMENT_NOTICE } from './protocol.ts';

export function faultControl({
  cloud: { ec2, faults },
  functions,
  backend,
  partitions,
  syncNetwork,
}: Account): FaultControl {
  function existing(instanceId: string): Instance {
    const instance = ec2.instance(instanceId);
    if (!instance || isTerminal(instance)) throw notRunning(instanceId);
    return instance;
  }

  function trigger(instanceId: string, action: (id: string) => void): null {
    action(existing(instanceId).id);
    return null;
  }

  async function partition(wanted: Partition): Promise<null> {
    if (backend.depth !== 'full')
      throw new Error(`a light lab filters no connection: ${wanted.kind} needs the full lab`);
    partitions.add(wanted);
    await syncNetwork();
    return null;
  }

  return {
    kill({ instanceIds }) {
      for (const { id } of instanceIds.map(existing)) ec2.terminate(id);
      return null;
    },
    hang: ({ instanceId, survivesReboot }) => trigger(instanceId, (id) => ec2.hang(id, { survivesReboot })),
    interrupt: ({ instanceId }) => trigger(instanceId, (id) => ec2.interrupt(id)),
    rebalance: ({ instanceId }) => trigger(instanceId, (id) => ec2.recommendRebalance(id)),
    retire: ({ instanceId, after = RETIREMENT_NOTICE }) =>
      trigger(instanceId, (id) => ec2.scheduleRetirement(id, systemClock.now() + after)),
    cutFunctions: (input) => partition({ kind: 'cut-functions', api: input?.api }),
    cutMember({ instanceId }) {
      if (existing(instanceId).tags[TAGS.role] !== 'control-plane') {
        throw new Error(`${instanceId} is no control plane: "muster status" lists them`);
      }
      return partition({ kind: 'cut-member', instanceId });
    },
    corruptVolume: ({ volumeId, files }) => backend.disks.corrupt(ec2.volumes.get(volumeId).id, files).then(() => null),
    crash({ label }) {
      const named = functions.all().filter((config) => config.label === label);
      if (named.length === 0) throw new Error(`the lab has no function ${label}`);
      return named.reduce((count, { name }) => count + functions.crash(name), 0);
    },
    addFault(fault) {
      if ('zone' in fault && fault.zone && !ZONES.includes(fault.zone)) {
        throw new Error(`the lab has no zone ${fault.zone}: use one of ${ZONES.join(', ')}`);
      }
      faults.add(fault);
      return null;
    },
    async clearFaults({ kind }) {
      if (kind !== 'cut-functions' && kind !== 'cut-member') faults.clear(kind);
      for (const each of partitions) if (!kind || each.kind === kind) partitions.delete(each);
      await syncNetwork();
      return null;
    },
    faults: () => [...faults.list(), ...partitions],
  };
}
