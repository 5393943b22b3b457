import { arn } from '../../cloud/account.ts';
import { noOpType, type Physical, type ResourceTypes, resourceType } from '../resource-type.ts';

function alarm(name: string): Physical {
  return { id: name, attributes: { Arn: arn('cloudwatch', `alarm:${name}`) } };
}

/** The lab has no CloudWatch, so no alarm is ever raised in it. The simulation evaluates them. */
export const MONITORING_TYPES: ResourceTypes = {
  'AWS::CloudWatch::Alarm': resourceType<{ AlarmName?: string }>({
    properties: [
      ...['AlarmName', 'AlarmDescription', 'AlarmActions', 'OKActions', 'Namespace', 'MetricName', 'Dimensions'],
      ...['Metrics', 'Statistic', 'ExtendedStatistic', 'Period', 'EvaluationPeriods', 'DatapointsToAlarm'],
      ...['ComparisonOperator', 'Threshold', 'TreatMissingData', 'Tags'],
    ],
    replacedBy: ['AlarmName'],
    create: ({ AlarmName }, { newName }) => alarm(AlarmName ?? newName()),
    update: (physical) => physical,
    delete: () => undefined,
  }),
  'AWS::CloudWatch::Dashboard': noOpType(['DashboardName', 'DashboardBody', 'Tags']),
  'AWS::SNS::Topic': noOpType(['TopicName', 'DisplayName', 'KmsMasterKeyId', 'Tags'], ['TopicName']),
  'AWS::SNS::TopicPolicy': noOpType(['Topics', 'PolicyDocument']),
  'AWS::SNS::Subscription': noOpType(['TopicArn', 'Protocol', 'Endpoint']),
};
