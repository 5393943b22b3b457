import type { Pass } from '../../controller/lane.ts';
import { saving } from '../../store/table/lifecycle.ts';
import type { FleetClients } from './clients.ts';
import { type FleetAction, hookOf } from './plan.ts';

export async function applyFleetAction(action: FleetAction, context: Pass & FleetClients): Promise<void> {
  const { autoScaling, spec, clock, save } = context;
  switch (action.kind) {
    case 'record':
      return save(saving(action.record));
    case 'heartbeat': {
      const heartbeatAt = clock.now();
      await autoScaling.heartbeat(spec.name, action.instance, hookOf(action.record));
      return save(saving({ ...action.record, heartbeatAt }));
    }
    case 'release-hook':
      await autoScaling.complete(spec.name, action.instance, action.hook, action.result);
      return;
    case 'suspend-processes':
      return autoScaling.suspend(action.group, action.processes);
  }
}
