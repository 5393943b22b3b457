import { App, Stack } from 'aws-cdk-lib';
import { parseConfig } from '../../infra/config/read.ts';
import { stackFromConfig } from '../../infra/config/stack.ts';
import { KubeadmCluster } from '../../infra/index.ts';
import { dependenciesOf } from '../../lab/stack/template.ts';

const BASE = { apiVersion: 'muster/v1', name: 'demo', kubernetesVersion: '1.34.3', nodeGroups: { general: {} } };

export const GIVEN_VPC = {
  id: 'vpc-0123456789abcdef0',
  cidr: '10.9.0.0/16',
  subnets: ['subnet-0aaaaaaa', 'subnet-0bbbbbbb'],
};

/** Assets are hashed but not copied. */
export function newApp(context = {}) {
  return new App({ autoSynth: false, context: { 'aws:cdk:disable-asset-staging': true, ...context } });
}

export function stackOf(changes = {}, app = newApp()) {
  return stackFromConfig(app, parseConfig(JSON.stringify({ ...BASE, ...changes }), 'cluster.yaml'));
}

/** From the construct, where `stackOf` is from the file. */
export function aCluster(props = {}, context = {}) {
  const stack = new Stack(newApp(context), 'Platform');
  return { stack, cluster: new KubeadmCluster(stack, 'Cluster', { kubernetesVersion: '1.34.3', ...props }) };
}

export function inspect(stack) {
  const { template, assembly } = stack.node.root.synth().getStackArtifact(stack.artifactId);
  const graph = dependenciesOf(template);
  const all = Object.keys(template.Resources).map((id) => ({
    id,
    ...template.Resources[id],
    ...template.Resources[id].Properties,
  }));
  const ofType = (type, pattern = /./) =>
    all.filter(({ id }) => template.Resources[id].Type.endsWith(type) && pattern.test(id));

  function allBefore(id, found = new Set()) {
    for (const next of graph.get(id) ?? []) if (!found.has(next)) allBefore(next, found.add(next));
    return found;
  }

  const settings = () => JSON.parse(ofType('MusterSpec')[0].Settings);
  return { template, folder: assembly.directory, all, ofType, allBefore, settings };
}
