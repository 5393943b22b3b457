/** The kinds of custom resource that show the stack's groups inside the cluster. */
import type { Manifest } from '../../../shared/clients/kubernetes/types.ts';

export const API_GROUP = 'muster.internal';
export const API_VERSION = 'v1alpha1';

type Fields = Readonly<Record<string, object>>;

interface Shape {
  readonly plural: string;
  readonly description: string;
  readonly spec: Fields;
  readonly status?: Fields;
  /** Paths of fields, by their headings in `kubectl get`. */
  readonly columns: Readonly<Record<string, string>>;
}

const field = (type: string, description: string): object => ({ type, description });
const mapping = (description: string) => ({ type: 'object', description, additionalProperties: { type: 'string' } });

const SHAPES = {
  ScalingGroup: {
    plural: 'scalinggroups',
    description: "One of the cluster's Auto Scaling groups.",
    spec: {
      role: field('string', 'control-plane or worker.'),
      min: field('integer', 'The fewest instances.'),
      max: field('integer', 'The most instances.'),
      image: field('string', 'The AMI that it launches.'),
    },
    status: {
      awsName: field('string', 'Its name in Auto Scaling.'),
      desired: field('integer', 'Its desired capacity.'),
      ready: field('integer', 'Nodes that are Ready and in service.'),
      outdated: field('integer', 'Nodes that are to be replaced.'),
      rollout: field('string', 'done, waiting, canary, rolling or halted.'),
    },
    columns: {
      Role: 'spec.role',
      Min: 'spec.min',
      Max: 'spec.max',
      Image: 'spec.image',
      Ready: 'status.ready',
      Outdated: 'status.outdated',
      Rollout: 'status.rollout',
    },
  },
  NodeVersion: {
    plural: 'nodeversions',
    description: "What the cluster's nodes are to run, and how far they have got.",
    spec: {
      kubernetesVersion: field('string', 'The version that the stack declares.'),
      image: field('string', 'The AMIs that the groups launch, with commas between them.'),
    },
    status: {
      current: field('integer', 'Nodes that are current, Ready and in service.'),
      outdated: field('integer', 'Nodes that are to be replaced.'),
      rollout: field('string', 'done, waiting, canary, rolling or halted: that of the group that matters most.'),
      message: field('string', 'What that group waits for, or why it is halted.'),
    },
    columns: {
      Version: 'spec.kubernetesVersion',
      Image: 'spec.image',
      Current: 'status.current',
      Outdated: 'status.outdated',
      Rollout: 'status.rollout',
    },
  },
  AutoscalingStrategy: {
    plural: 'autoscalingstrategies',
    description: 'Whether Muster runs cluster-autoscaler, and how.',
    spec: { enabled: field('boolean', 'Whether it runs.'), arguments: mapping('Its flags, without their dashes.') },
    columns: { Enabled: 'spec.enabled', Arguments: 'spec.arguments' },
  },
} satisfies Record<string, Shape>;

export type Kind = keyof typeof SHAPES;
export const KINDS = Object.keys(SHAPES) as Kind[];

export function pluralOf(kind: Kind): string {
  return SHAPES[kind].plural;
}

/** There is no status subresource: Muster writes both halves, in one request. */
export function definitionOf(kind: Kind): Manifest {
  const { plural, description, spec, status = {}, columns }: Shape = SHAPES[kind];
  const properties = { spec: { type: 'object', properties: spec }, status: { type: 'object', properties: status } };
  const additionalPrinterColumns = Object.entries(columns).map(([name, path]) => {
    const { type } = { ...spec, ...status }[path.split('.')[1] ?? ''] as { type: string };
    return { name, jsonPath: `.${path}`, type: type === 'object' ? 'string' : type };
  });
  const about = `${description} Muster overwrites any edit: change the stack instead.`;
  const schema = { openAPIV3Schema: { type: 'object', description: about, properties } };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${API_GROUP}` },
    spec: {
      group: API_GROUP,
      scope: 'Cluster',
      names: { kind, plural, categories: ['muster'] },
      versions: [{ name: API_VERSION, served: true, storage: true, schema, additionalPrinterColumns }],
    },
  };
}
