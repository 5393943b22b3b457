import type * as sns from 'aws-cdk-lib/aws-sns';

export interface MonitoringOptions {
  /** Told when an alarm is raised and when it ends. An imported one's policy must let CloudWatch publish. @default nobody is told */
  readonly alarmTopic?: sns.ITopic;
  /** @default true */
  readonly dashboard?: boolean;
  /** Metrics are published at every level. @default info */
  readonly logLevel?: 'debug' | 'info' | 'warn';
  /** Where you keep Muster's runbook, for the links in alarms. @default its path in the package */
  readonly runbookUrl?: string;
}
