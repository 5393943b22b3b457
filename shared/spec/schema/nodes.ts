/** The keys of node settings. The functions import only its types, so that their bundles hold no schema. */
import { z } from 'zod';
import { HOUR, SECOND } from '../../core/clock.ts';
import { componentKeys } from './components.ts';
import { address, duration, matching, taint } from './fields.ts';
import { argumentsOf, containerdFields, kubeletFields, kubeletPatch, podPatch, without } from './node-fields.ts';
import { FEATURE_GATES, KUBELET_ARGUMENTS } from './reserved.ts';

const HOST = '[a-z0-9][a-z0-9.-]*(:\\d+)?';
const scripts = z.array(z.string('write a command as text'), 'write a list of commands').optional();

const nodeKeys = {
  kubelet: kubeletFields.optional(),
  kubeletExtraArgs: argumentsOf(
    KUBELET_ARGUMENTS,
    matching(
      /^[^\s\p{Cc}"'`$\\]*$/u,
      "kubeadm does not quote the kubelet's arguments: use no space, quote, $ or backslash",
    ),
  ).optional(),
  featureGates: z
    .record(matching(/^[A-Z][A-Za-z0-9]*$/, 'write the name of a feature gate'), z.boolean('use true or false'))
    .superRefine(without(FEATURE_GATES))
    .optional(),
  patches: z
    .strictObject({
      kubeletconfiguration: kubeletPatch.optional(),
      'kube-apiserver': podPatch('kube-apiserver').optional(),
      'kube-controller-manager': podPatch('kube-controller-manager').optional(),
      'kube-scheduler': podPatch('kube-scheduler').optional(),
      etcd: podPatch('etcd').optional(),
    })
    .optional(),
  containerd: containerdFields.optional(),
  registryMirrors: z
    .record(
      matching(new RegExp(`^(${HOST}|_default)$`), 'name a registry like docker.io, or _default'),
      z.array(address),
    )
    .optional(),
  commands: z.strictObject({ beforeInstall: scripts, beforeJoin: scripts, afterJoin: scripts }).optional(),
  artifactMirror: address.optional(),
};

export const clusterNodeKeys = {
  ...nodeKeys,
  ...componentKeys,
  imageRegistry: matching(
    new RegExp(`^${HOST}(/[a-z0-9][a-z0-9._-]*)*$`),
    'write a registry and an optional path, like registry.example.com/k8s',
  ).optional(),
  ecrCredentialProvider: z
    .strictObject({ enabled: z.boolean('use true or false').optional(), mirror: address.optional() })
    .optional(),
};

export const groupNodeKeys = { ...nodeKeys, joinDeadline: duration(10 * SECOND, HOUR).optional() };
export const workerNodeKeys = { startupTaints: z.array(taint).optional() };

export type NodeSettings = z.output<z.ZodObject<typeof nodeKeys>>;
export type ClusterChoices = z.output<z.ZodObject<typeof clusterNodeKeys>>;
export type GroupChoices = z.output<z.ZodObject<typeof groupNodeKeys & typeof workerNodeKeys>>;
