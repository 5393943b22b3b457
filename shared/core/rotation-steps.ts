/** The steps of a rotation. Each is one rollout, of the control plane or of all workers. */
import type { Role } from './names.ts';

export const CREDENTIALS = ['authorities', 'service-account-key', 'encryption-key'] as const;
export type CredentialName = (typeof CREDENTIALS)[number];

/** The subject of a rotation's waits. */
export const ROTATION = 'rotation';

export interface RotationStep {
  readonly stage: 'trust' | 'switch' | 'withdraw';
  readonly role: Role;
}

/** A rotation that is under way. */
export interface Rotation {
  readonly credentials: readonly CredentialName[];
  readonly startedAt: number;
  readonly skipsWindow?: boolean;
  /** An index into its steps. */
  readonly step: number;
  /** When that step began. */
  readonly since: number;
}

/**
 * Workers roll where their pods must start again: to load a new authority, and to drop tokens that they read once.
 * Their second rollout also withdraws the old authority from them, since no API server uses it by then.
 */
export function stepsOf(credentials: readonly CredentialName[]): RotationStep[] {
  const hasAuthorities = credentials.includes('authorities');
  return [
    { stage: 'trust', role: 'control-plane' },
    ...(hasAuthorities ? [{ stage: 'trust', role: 'worker' } as const] : []),
    { stage: 'switch', role: 'control-plane' },
    ...(isUsedByClients(credentials) ? [{ stage: 'switch', role: 'worker' } as const] : []),
    { stage: 'withdraw', role: 'control-plane' },
  ];
}

/** Only API servers use the encryption key. */
export function isUsedByClients(credentials: readonly CredentialName[]): boolean {
  return credentials.some((name) => name !== 'encryption-key');
}

export function currentStep(rotation: Rotation): RotationStep {
  const step = stepsOf(rotation.credentials)[rotation.step];
  if (!step) throw new Error(`a rotation has no step ${rotation.step}`);
  return step;
}

export function hasSwitched(rotation: Rotation | undefined): boolean {
  return rotation !== undefined && currentStep(rotation).stage !== 'trust';
}

/** Undefined at the last. */
export function nextStep({ credentials, step }: Rotation): RotationStep | undefined {
  return stepsOf(credentials)[step + 1];
}

export function listCredentials(credentials: readonly CredentialName[]): string {
  const names = credentials.map((name) => `the ${name.replace('-key', ' key')}`);
  return new Intl.ListFormat('en-GB').format(names);
}

export function describeRequest(credentials: readonly CredentialName[]): string {
  return `a rotation of ${listCredentials(credentials)} is about to begin`;
}

/** Like `the rotation of the authorities is at step 2 of 5, "trust" on the workers`. */
export function describeRotation(rotation: Rotation): string {
  const { credentials, step } = rotation;
  const { stage, role } = currentStep(rotation);
  const where = `"${stage}" on the ${role === 'worker' ? 'workers' : 'control plane'}`;
  return `the rotation of ${listCredentials(credentials)} is at step ${step + 1} of ${stepsOf(credentials).length}, ${where}`;
}
