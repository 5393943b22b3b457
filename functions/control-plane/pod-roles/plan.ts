import { act, type Step, waitForSource } from '../../../shared/controller/plan.ts';
import { isUnknown } from '../../../shared/core/observed.ts';
import type { OwnAction } from '../actions.ts';
import type { ControlPlane } from '../state/world.ts';

const SUBJECT = 'pod roles';

/** No join and no recovery waits for this step. */
export function keepPodRoles({ podRoles }: Pick<ControlPlane, 'podRoles'>): Step<OwnAction> {
  if (!podRoles) return undefined;
  if (isUnknown(podRoles)) return waitForSource(SUBJECT, podRoles);
  const { isWanted, policies, isServedByAll } = podRoles;
  const other = (than: string) => policies.flatMap(({ manifest, state }) => (state === than ? [] : manifest));
  const present = other('missing');
  if (!isWanted) {
    return present.length > 0
      ? act({ kind: 'delete-policies', subject: SUBJECT, manifests: present.toReversed() })
      : undefined;
  }
  // Otherwise a pod's role would depend on which API server its request reached.
  if (present.length === 0 && !isServedByAll) return undefined;
  const manifests = other('current');
  return manifests.length > 0 ? act({ kind: 'write-policies', subject: SUBJECT, manifests }) : undefined;
}
