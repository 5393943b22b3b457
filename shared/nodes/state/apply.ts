import type { Pass } from '../../controller/lane.ts';
import { putRecord } from '../../store/table/lifecycle.ts';
import type { ClusterClients } from './clients.ts';
import { hookOf, type InstanceAction } from './plan.ts';

export async function applyInstanceAction(action: InstanceAction, context: Pass & ClusterClients): Promise<void> {
  const { autoScaling, spec, clock, save } = context;
  switch (action.kind) {
    case 'record':
      return save(putRecord(action.record));
    case 'heartbeat': {
      const heartbeatAt = clock.now();
      await autoScaling.heartbeat(spec.name, action.instance, hookOf(action.record));
      return save(putRecord({ ...action.record, heartbeatAt }));
    }
    case 'release-hook':
      await autoScaling.complete(spec.name, action.instance, action.hook, action.result);
      return;
    case 'suspend-processes':
      return autoScaling.suspend(action.group, action.processes);
  }
}
