import { type Instance, stateShape } from '../../ec2/instance.ts';

type Summary = 'ok' | 'impaired' | 'not-applicable';

const REACHABILITY = { ok: 'passed', impaired: 'failed', 'not-applicable': undefined };

export const STATUS_FILTERS: Readonly<Record<string, (instance: Instance) => string | undefined>> = {
  'availability-zone': ({ zone }) => zone,
  'instance-state-name': ({ state }) => state,
  'instance-status.status': instanceStatus,
  'instance-status.reachability': (instance) => REACHABILITY[instanceStatus(instance)],
  'system-status.status': systemStatus,
  'system-status.reachability': (instance) => REACHABILITY[systemStatus(instance)],
  'event.code': ({ retiresAt }) => (retiresAt === undefined ? undefined : 'instance-retirement'),
};

export function statusShape(instance: Instance): object {
  const { id, zone, state, retiresAt } = instance;
  return {
    instanceId: id,
    availabilityZone: zone,
    instanceState: stateShape(state),
    instanceStatus: summaryShape(instanceStatus(instance)),
    systemStatus: summaryShape(systemStatus(instance)),
    eventsSet: retiresAt === undefined ? undefined : [{ code: 'instance-retirement', notBefore: new Date(retiresAt) }],
  };
}

function instanceStatus({ state, isImpaired }: Instance): Summary {
  if (state !== 'running') return 'not-applicable';
  return isImpaired ? 'impaired' : 'ok';
}

function systemStatus(instance: Instance): Summary {
  const status = instanceStatus(instance);
  return status === 'impaired' && instance.hang !== 'host' ? 'ok' : status;
}

function summaryShape(status: Summary): object {
  return { status, details: REACHABILITY[status] && [{ name: 'reachability', status: REACHABILITY[status] }] };
}
