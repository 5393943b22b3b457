import { expect, it } from 'vitest';
import { clusterConfiguration } from '../../../functions/control-plane/kubeadm/files.ts';
import { wantedPolicies } from '../../../functions/control-plane/pod-roles/observe.ts';
import { aSpec } from '../a-spec.ts';

const BETA = 'admissionregistration.k8s.io/v1beta1';
const [GATE, API] = ['feature-gates=MutatingAdmissionPolicy=true', `runtime-config=${BETA}=true`];
const args = (extraArgs) => ({ apiServer: { extraArgs } });
const flagsOf = ({ extraArgs }) =>
  extraArgs
    .filter(({ name }) => /^(feature-gates|runtime-config)$/.test(name))
    .map(({ name, value }) => `${name}=${value}`)
    .sort();

it.each([
  ['1.33.4', {}, [], undefined],
  ['1.34.3', {}, [GATE, API], 'v1beta1'],
  ['1.35.5', {}, [GATE, API], 'v1beta1'],
  ['1.36.4', {}, [], 'v1'],
  ['1.34.3', { podRoles: false }, [GATE, API], undefined],
  ['1.34.3', { featureGates: { A: true } }, ['feature-gates=A=true,MutatingAdmissionPolicy=true', API], 'v1beta1'],
  [
    '1.34.3',
    args({ 'runtime-config': ['a/v1=true', `b/v1=false, ${BETA}=true`] }),
    [GATE, `runtime-config=a/v1=true,b/v1=false,${BETA}=true`],
    'v1beta1',
  ],
  [
    '1.34.3',
    args({ 'runtime-config': `api/beta=false,${BETA}=true` }),
    [GATE, `runtime-config=api/beta=false,${BETA}=true`],
    'v1beta1',
  ],
  ['1.34.3', args({ 'runtime-config': 'api/beta=false' }), ['runtime-config=api/beta=false'], undefined],
  ['1.34.3', args({ 'runtime-config': `${BETA}=false` }), [`runtime-config=${BETA}=false`], undefined],
  ['1.36.4', args({ 'runtime-config': 'api/beta=false' }), ['runtime-config=api/beta=false'], 'v1'],
  [
    '1.34.3',
    { controlPlane: { featureGates: { MutatingAdmissionPolicy: false } } },
    ['feature-gates=MutatingAdmissionPolicy=false'],
    undefined,
  ],
  ['1.36.4', args({ 'disable-admission-plugins': 'A,ServiceAccount' }), [], undefined],
  ['1.34.3', args({ 'emulated-version': '1.33' }), [], undefined],
  ['1.36.4', args({ 'emulated-version': 'kube=1.35' }), [GATE, API], 'v1beta1'],
])('an API server of %s with %j gets %j, and policies of %s', (kubernetesVersion, settings, flags, version) => {
  // The spec's own version is the one that an upgrade is heading for.
  const spec = aSpec({ kubernetesVersion: '1.37.0', ...settings });

  const { apiServer, scheduler } = clusterConfiguration(spec, { kubernetesVersion });
  const { isWanted, manifests } = wantedPolicies({ spec, region: 'a' }, kubernetesVersion);

  expect(flagsOf(apiServer)).toEqual(flags);
  expect(flagsOf(scheduler).join()).not.toContain('MutatingAdmissionPolicy=true');
  expect(isWanted ? manifests.at(-1).apiVersion.split('/')[1] : undefined).toBe(version);
});
