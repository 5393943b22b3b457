import { CfnParameter, Lazy, SecretValue, Stack } from 'aws-cdk-lib';
import * as s3 from 'aws-cdk-lib/aws-s3';
import { describe, expect, it } from 'vitest';
import { readLocalSettings } from '../../../cli/local-settings.ts';
import { withReferences } from '../../../functions/admin/spec/references.ts';
import { diffOf } from '../../../functions/viewer/diff.ts';
import { KubeadmCluster } from '../../../infra/index.ts';
import { aView } from '../../unit/viewer/a-view.ts';
import { aCluster, inspect, newApp } from '../stack.ts';

const HOSTILE = '"a"\n$(id)';
const VALUES = { Pods: '60', Mirror: 'https://mirror.example', Note: HOSTILE };

function anApp(bucketId = 'Files') {
  const app = newApp();
  const { bucketName } = new s3.Bucket(new Stack(app, 'Storage'), bucketId);
  const stack = new Stack(app, 'Platform');
  const cluster = new KubeadmCluster(stack, 'Cluster', { kubernetesVersion: '1.34.3' });
  const pods = new CfnParameter(stack, 'Pods', { type: 'Number' }).valueAsNumber;
  cluster.addNodeGroup('general', {
    labels: { bucket: bucketName },
    tags: { bucket: bucketName },
    commands: { beforeJoin: [`fetch s3://${bucketName}/key ${pods}`] },
    kubelet: { maxPods: pods, staticPodURLHeader: { note: [new CfnParameter(stack, 'Note').valueAsString] } },
    registryMirrors: { 'docker.io': [`${new CfnParameter(stack, 'Mirror').valueAsString}/v2/hub`] },
  });
  return { ...inspect(stack), local: readLocalSettings({ app: app.outdir }) };
}

describe('references in node settings', () => {
  const { template, ofType, settings } = anApp();
  const again = anApp();
  const references = Object.entries(ofType('MusterSpec')[0].References);
  const values = references.map(([name, { Ref }]) => [name, VALUES[Ref] ?? 'a-bucket']);
  const spec = withReferences(settings(), Object.fromEntries(values));
  const replaced = ({ local }) => diffOf(aView(spec), local).groups.filter(({ nodes }) => nodes.length > 0);

  it('reach the spec as values, also from another stack', () => {
    expect(spec.groups[1]).toMatchObject({
      labels: { bucket: 'a-bucket' },
      nodeSettings: {
        commands: { beforeJoin: ['fetch s3://a-bucket/key 60'] },
        kubelet: { maxPods: 60, staticPodURLHeader: { note: [HOSTILE] } },
        registryMirrors: { 'docker.io': ['https://mirror.example/v2/hub'] },
      },
    });
  });

  it("reach the group's tags, and those of its volumes", () => {
    const Value = { 'Fn::ImportValue': expect.stringContaining('Files') };
    const [{ Tags }] = ofType('AutoScalingGroup', /general/);
    const [{ LaunchTemplateData }] = ofType('LaunchTemplate', /general/);

    expect(Tags.filter(({ Key }) => Key.endsWith('bucket'))).toMatchObject([{ Value }, { Value }]);
    expect(LaunchTemplateData.TagSpecifications[1].Tags).toEqual([{ Key: 'bucket', Value }]);
  });

  it('give the same template at every synthesis', () => {
    expect(again.template).toEqual(template);
  });

  it('are no change to muster diff, unless they refer to something else', () => {
    expect(replaced(again)).toEqual([]);
    expect(replaced(anApp('Others'))).toMatchObject([{ name: 'general', settings: ['commands'] }]);
  });
});

const text = () => Lazy.string({ produce: () => 'example' });
const command = (script) => ({ commands: { beforeJoin: [script] } });

it.each([
  [command(`login ${SecretValue.secretsManager('token').unsafeUnwrap()}`), 'commands.beforeJoin.0 holds a secret'],
  [{ kubelet: { field: SecretValue.ssmSecure('token').unsafeUnwrap() } }, 'kubelet.field holds a secret'],
  [command(text()), 'commands.beforeJoin.0 is one reference, whose value stays text'],
  [{ kubelet: { field: Lazy.list({ produce: () => ['example'] }) } }, /kubelet.field.* only a deploy/],
  [{ kubelet: { field: { [text()]: 1 } } }, 'only a deploy'],
  [{ kubelet: { field: Lazy.any({ produce: () => ({ a: 1 }) }) } }, 'kubelet.field holds a token that is neither'],
])('a token that cannot stay text is refused (%#)', (props, message) => {
  expect(() => inspect(aCluster(props).stack)).toThrow(message);
});
