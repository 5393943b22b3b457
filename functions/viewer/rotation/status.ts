import { timestamp } from '../../../shared/api/presentation.ts';
import type { Status } from '../../../shared/api/viewer.ts';
import { knownOrNone } from '../../../shared/core/observed.ts';
import { currentStep, describeRequest, describeRotation, stepsOf } from '../../../shared/core/rotation-steps.ts';
import { isBehindRotation } from '../../../shared/nodes/rollout/credentials.ts';
import { instancesOf } from '../../../shared/nodes/state/cluster-state.ts';
import type { ClusterView } from '../observe.ts';

export function rotationStatus(view: ClusterView): Status['rotation'] {
  const { rotationRequest: request, init } = view;
  const rotation = init?.credentials?.rotation;
  const credentials = rotation?.credentials ?? request?.credentials;
  if (!credentials) return undefined;
  const controlPlane = new Set(instancesOf(view, 'control-plane').map(({ id }) => id));
  const left = knownOrNone(view.nodes).filter((node) =>
    isBehindRotation(init?.credentials, controlPlane.has(node.name) ? 'control-plane' : 'worker', node),
  );
  return {
    credentials,
    stage: rotation ? currentStep(rotation).stage : 'requested',
    step: rotation ? rotation.step + 1 : 0,
    steps: stepsOf(credentials),
    requestedAt: timestamp(request?.at ?? rotation?.startedAt ?? view.now),
    by: request?.by,
    detail: rotation ? describeRotation(rotation) : describeRequest(credentials),
    nodesLeft: left.map(({ name }) => name),
  };
}

export function rotationTimes({ init }: ClusterView): Status['rotatedAt'] {
  const times = init?.credentials?.rotatedAt;
  return times && Object.fromEntries(Object.entries(times).map(([name, at]) => [name, timestamp(at)]));
}
