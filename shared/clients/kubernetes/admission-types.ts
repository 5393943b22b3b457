/** The cluster's admission webhooks and policies, as plain data. */

/** The name of Muster's own policies, which give pods their roles. */
export const OWN_POLICY = 'muster-pod-roles';

/** A policy, a policy's binding or a pod. */
interface Named {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: { readonly name: string; readonly namespace?: string };
}

export interface MatchCondition {
  readonly name: string;
  readonly expression: string;
}

/** A webhook configuration, or an admission policy. */
export interface AdmissionConfiguration {
  readonly resource: string;
  readonly name: string;
  readonly resourceVersion: string;
  /** A list for each of its webhooks. A policy has one. */
  readonly matchConditions: readonly (readonly MatchCondition[])[];
}

export interface Admission {
  /** Without Muster's own policies, which refuse nothing that a join needs. */
  admissionConfigurations(): Promise<AdmissionConfiguration[]>;
  /** Fails if the configuration has changed since it was read. No webhook or policy can intercept this change. */
  setMatchConditions(configuration: AdmissionConfiguration): Promise<void>;
  /** Why DaemonSets of the namespace have been refused pods since that time, newest first. */
  daemonSetFailures(namespace: string, since: number): Promise<string[]>;
  servesMutatingPolicies(): Promise<boolean>;
  /** These three take a policy or a binding. They use its API version, or else the one that this server has. */
  readPolicy(object: Named): Promise<object | undefined>;
  /** Replaces the whole spec, so that nothing is left of what others have added to it. */
  writePolicy(object: Named): Promise<void>;
  deletePolicy(object: Named): Promise<void>;
  /** Fails if admission would refuse the pod. */
  dryRunPod(pod: Named): Promise<void>;
}
