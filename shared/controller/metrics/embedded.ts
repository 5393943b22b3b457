import { Metrics } from '@aws-lambda-powertools/metrics';
import { type Meter, NAMESPACE, UNITS } from './metrics.ts';

/** Writes log lines in CloudWatch's embedded format, which takes no call and no permission. */
export const embeddedMeter: Meter = (cluster, samples) => {
  for (const alike of Map.groupBy(samples, ({ dimensions }) => JSON.stringify(dimensions)).values()) {
    const metrics = new Metrics({ namespace: NAMESPACE });
    // Powertools starts with the dimension `service`.
    metrics.clearDefaultDimensions();
    metrics.setDefaultDimensions({ Cluster: cluster, ...alike[0]?.dimensions });
    for (const { name, value } of alike) metrics.addMetric(name, UNITS[name], value);
    if (metrics.hasStoredMetrics()) metrics.publishStoredMetrics();
  }
};
