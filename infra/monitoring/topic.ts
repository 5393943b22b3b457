import { Aspects, Stack } from 'aws-cdk-lib';
import * as iam from 'aws-cdk-lib/aws-iam';
import type * as sns from 'aws-cdk-lib/aws-sns';

/** CloudWatch silently drops a notification that the topic or its key refuses. Imported ones cannot be changed. */
export function grantAlarmsPublish(topic: sns.ITopic): void {
  const principals = [new iam.ServicePrincipal('cloudwatch.amazonaws.com')];
  const actions = ['kms:Decrypt', 'kms:GenerateDataKey*'];
  topic.masterKey?.addToResourcePolicy(new iam.PolicyStatement({ principals, actions, resources: ['*'] }));

  // A topic's default policy admits the account's alarms. A policy of the app's replaces it, and may be added later.
  Aspects.of(topic).add({
    visit(node) {
      if (node !== topic || !topic.node.tryFindChild('Policy')) return;
      const conditions = { StringEquals: { 'aws:SourceAccount': Stack.of(topic).account } };
      const resources = [topic.topicArn];
      topic.addToResourcePolicy(
        new iam.PolicyStatement({ principals, actions: ['sns:Publish'], resources, conditions }),
      );
    },
  });
}
