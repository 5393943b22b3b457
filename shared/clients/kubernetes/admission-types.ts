/** The cluster's admission webhooks and policies, as plain data. */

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
  admissionConfigurations(): Promise<AdmissionConfiguration[]>;
  /** Fails if the configuration has changed since it was read. No webhook or policy can intercept this change. */
  setMatchConditions(configuration: AdmissionConfiguration): Promise<void>;
  /** Why DaemonSets of the namespace have been refused pods since that time, newest first. */
  daemonSetFailures(namespace: string, since: number): Promise<string[]>;
}
