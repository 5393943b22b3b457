import * as cloudwatch from 'aws-cdk-lib/aws-cloudwatch';
import { Construct } from 'constructs';
import { NAMESPACE, type Series } from '../../shared/controller/metrics/metrics.ts';
import type { LaneName } from '../../shared/core/names.ts';

type Options = cloudwatch.MetricOptions;

export function metricOf(cluster: string, { name, dimensions }: Series, options?: Options): cloudwatch.Metric {
  const dimensionsMap = { Cluster: cluster, ...dimensions };
  return new cloudwatch.Metric({ namespace: NAMESPACE, metricName: name, dimensionsMap, ...options });
}

/** A cluster's metrics. Each is over five minutes, unless its options say otherwise. */
export abstract class ClusterMetrics extends Construct {
  abstract readonly clusterName: string;

  /** Any metric of this cluster, by its name. @default Average */
  metric(metricName: string, options?: Options): cloudwatch.Metric {
    const dimensionsMap = { Cluster: this.clusterName, ...options?.dimensionsMap };
    return new cloudwatch.Metric({ namespace: NAMESPACE, metricName, ...options, dimensionsMap }).attachTo(this);
  }

  /** Seconds from when an instance is first seen until its launch hook is completed. @default Average */
  metricJoinTime(options?: Options): cloudwatch.Metric {
    return this.#metric({ name: 'JoinTime' }, 'Average', options);
  }

  /** Seconds that a node's pods took to leave it. @default Average */
  metricDrainTime(options?: Options): cloudwatch.Metric {
    return this.#metric({ name: 'DrainTime' }, 'Average', options);
  }

  /** Instances that failed to join. @default Sum */
  metricAbandonedLaunches(options?: Options): cloudwatch.Metric {
    return this.#metric({ name: 'AbandonedLaunches' }, 'Sum', options);
  }

  /** Steps that failed, and are tried again. @default Sum */
  metricFailedActions(options?: Options): cloudwatch.Metric {
    return this.#metric({ name: 'FailedActions' }, 'Sum', options);
  }

  /** Healthy voters; 0 without a quorum. @default Minimum */
  metricEtcdMembers(options?: Options): cloudwatch.Metric {
    return this.#metric({ name: 'EtcdMembers' }, 'Minimum', options);
  }

  /** Seconds since the newest snapshot of etcd. @default Maximum */
  metricBackupAge(options?: Options): cloudwatch.Metric {
    return this.#metric({ name: 'BackupAge' }, 'Maximum', options);
  }

  /** About one a minute, while the lane finishes its passes. @default Sum */
  metricHeartbeat(lane: LaneName, options?: Options): cloudwatch.Metric {
    return this.#metric({ name: 'Heartbeat', dimensions: { Lane: lane } }, 'Sum', options);
  }

  #metric({ name, dimensions }: Series, statistic: string, options?: Options): cloudwatch.Metric {
    return this.metric(name, { statistic, ...options, dimensionsMap: dimensions });
  }
}
