import { Annotations } from 'aws-cdk-lib';
import type { Construct } from 'constructs';
import type { Clock } from '../shared/core/clock.ts';
import { assumptionWarning, endOfLifeWarning } from '../shared/spec/validation/versions.ts';

/** Users acknowledge a warning by its id, so the ids stay as they are. */
export function warnOfVersion(scope: Construct, kubernetesVersion: string, clock: Clock): void {
  const warnings = {
    'muster:endOfLife': endOfLifeWarning(kubernetesVersion, clock.now()),
    'muster:assumedVersions': assumptionWarning(kubernetesVersion),
  };
  for (const [id, warning] of Object.entries(warnings)) {
    if (warning) Annotations.of(scope).addWarningV2(id, warning);
  }
}
