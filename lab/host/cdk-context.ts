import { DEFAULTS_CONTEXT } from '../../shared/spec/schema/context.ts';
import type { Depth } from '../daemon/protocol.ts';
import { GATEWAY_ADDRESS } from '../machines/fabric.ts';
import { MACHINE_SETTINGS } from '../machines/settings.ts';

/** Ordinary settings, for whatever the cluster leaves unset. They are all that differs from a deploy to AWS. */
const LAB_DEFAULTS = {
  ...MACHINE_SETTINGS,
  artifactMirror: `http://${GATEWAY_ADDRESS}`,
  networkChart: { repository: `http://${GATEWAY_ADDRESS}/charts`, chart: 'lab-network', version: '0.1.0' },
  // No image or chart of theirs can be pulled in the lab.
  defaultAddons: { clusterAutoscaler: false, ebsCsiDriver: false, metricsServer: false, loadBalancerController: false },
};

export function labContext(depth: Depth): object {
  // Scripted machines cannot restore a snapshot.
  return { [DEFAULTS_CONTEXT]: depth === 'light' ? { ...LAB_DEFAULTS, recovery: 'manual' } : LAB_DEFAULTS };
}
