import { SECOND } from '../../shared/core/clock.ts';

/** How long each stage takes on a healthy machine. */
export const DEFAULT_TIMES = {
  boot: 20 * SECOND,
  prepare: 3 * SECOND,
  preflight: SECOND,
  'start-etcd': 2 * SECOND,
  promote: SECOND,
  'start-api': 4 * SECOND,
  /** The rest of kubeadm, once everything is started. */
  finish: 200,
  shutdown: 5 * SECOND,
  audit: SECOND,
  halt: 2 * SECOND,
  salvage: 2 * SECOND,
  register: 300,
  ready: SECOND,
  'start-pod': 2 * SECOND,
  'stop-pod': 3 * SECOND,
} as const;

export type Stage = keyof typeof DEFAULT_TIMES;

/** How long a stage takes on one machine: for ever if infinite, and the usual time if undefined. */
export type TimingProfile = (stage: Stage, attempt: number) => number | 'fails' | undefined;
