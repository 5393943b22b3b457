import { Duration, Stack } from 'aws-cdk-lib';
import { expect, it } from 'vitest';
import { KubeadmCluster } from '../../../infra/index.ts';
import { statementsByFunction } from '../../grants/roles.ts';
import { inspect, newApp, stackOf } from '../stack.ts';

const replica = { bucket: 'replica', region: 'eu-west-1' };
const account = '012345678901';
const kmsKey = 'arn:aws:kms:eu-west-1:123456789012:key/1234abcd-12ab-34cd-56ef-1234567890ab';

it('another account gets the snapshots only in a bucket that it owns, and may read the authorities', () => {
  const { ofType } = inspect(stackOf({ backups: { replicateTo: { ...replica, account, kmsKey } } }));

  expect(ofType('IAM::Policy', /Replication/)[0].PolicyDocument.Statement.at(-1)).toMatchObject({
    Action: expect.arrayContaining(['s3:ReplicateObject']),
    Condition: { StringEquals: { 's3:ResourceAccount': account } },
  });
  expect(ofType('::Secret').map(({ ReplicaRegions }) => ReplicaRegions)).toEqual([
    [{ Region: 'eu-west-1', KmsKeyId: kmsKey }],
    undefined,
    undefined,
  ]);
  const [{ ResourcePolicy, DeletionPolicy }] = ofType('SecretsManager::ResourcePolicy');
  expect(ResourcePolicy.Statement).toMatchObject([{ Action: 'secretsmanager:GetSecretValue' }]);
  expect(JSON.stringify(ResourcePolicy)).toContain(`:iam::${account}:root`);
  expect(DeletionPolicy).toBe('Delete');
});

it.each([
  [{ replicateTo: 'replica' }, 'write a mapping of bucket and region'],
  [{ replicateTo: { ...replica, bucket: 's3://replica' } }, "write the bucket's name alone"],
  [{ replicateTo: { ...replica, region: 'eu-west-1a' } }, 'write a region like'],
  [{ replicateTo: { ...replica, account } }, 'another account can read the authorities only under a key of your own'],
  [{ replicateTo: { ...replica, kmsKey: kmsKey.replace('west', 'north') } }, 'use one in eu-west-1'],
  [{ retention: '2000d' }, 'use between 1h and 365d'],
  [{ retention: 30 }, 'write a duration'],
])('backups: %j is refused', (backups, message) => {
  expect(() => stackOf({ backups })).toThrow(message);
});

it("an app gives the retention as a Duration, and cannot replicate to the cluster's own region", () => {
  const clusterIn = (region) => {
    const stack = new Stack(newApp(), 'Platform', { env: { region } });
    const backups = { retention: Duration.days(7), replicateTo: replica };
    new KubeadmCluster(stack, 'Cluster', { kubernetesVersion: '1.34.3', backups });
    return stack;
  };

  expect(inspect(clusterIn('us-east-1')).settings().backups.retention).toBe(Duration.days(7).toMilliseconds());
  expect(() => clusterIn('eu-west-1')).toThrow("is eu-west-1, the cluster's own");
});

it("lets every function that writes the authorities use their replica's key", () => {
  const functions = statementsByFunction(inspect(stackOf({ backups: { replicateTo: { ...replica, kmsKey } } })));
  const thoseWith = (action, resource) =>
    functions
      .filter(({ statements }) =>
        statements.some(
          ({ Action, Resource }) => Action.includes(action) && JSON.stringify(Resource).includes(resource),
        ),
      )
      .map(({ name }) => name);

  expect(thoseWith('kms:Encrypt', kmsKey)).toContain('control-plane');
  expect(thoseWith('kms:Encrypt', kmsKey)).toEqual(thoseWith('secretsmanager:PutSecretValue', 'Authorities'));
});
