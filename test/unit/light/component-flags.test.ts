import { expect, it } from 'vitest';
import { componentConfig } from '../../../functions/control-plane/kubeadm/components.ts';
import { controllerFlags, etcdFlags, extraFlags } from '../../../lab/light/component-flags.ts';
import { aSpec } from '../a-spec.ts';

function configurationOf(settings) {
  const spec = aSpec(settings);
  return { ...componentConfig(spec, spec), networking: {} };
}

it("gives the controller manager and the scheduler the cluster's arguments", () => {
  const configuration = configurationOf({
    controllerManager: { extraArgs: { 'kube-api-qps': 500, 'flex-volume-plugin-dir': '/usr/libexec/volumes' } },
    scheduler: { extraArgs: { 'kube-api-qps': 300 } },
  });

  expect(controllerFlags(configuration)).toMatchObject({
    'kube-api-qps': '500',
    'flex-volume-plugin-dir': 'volume-plugins',
  });
  expect(extraFlags(configuration.scheduler)).toMatchObject({ 'kube-api-qps': '300' });
});

it("gives etcd the cluster's quota, and none of its other arguments", () => {
  const extraArgs = { 'quota-backend-bytes': 2 ** 30, 'snapshot-count': 5000 };
  const flags = etcdFlags('127.1.0.1', configurationOf({ etcd: { extraArgs } }));

  expect(flags['quota-backend-bytes']).toBe(String(2 ** 30));
  expect(flags).not.toHaveProperty('snapshot-count');
});
