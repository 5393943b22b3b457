/** Kubernetes' rules on versions: nothing runs ahead of the oldest API server, and kubeadm finds its own version. */
import type { Manifest } from '../../../../shared/clients/kubernetes/types.ts';
import { minorOf } from '../../../../shared/spec/versions/versions.ts';
import { imageOfWorkload, settingsIn } from '../../kubernetes/kubeadm.ts';
import { cluster, isRestoring, targets } from '../../world/actual-state.ts';
import type { World } from '../../world/world.ts';

export function checkSkew(world: World): void {
  const versionOf = (id: string): string => world.network.versions.get(id) ?? '';

  function checkBehindApi(what: string, version: string): void {
    const routed = targets(world).flatMap(({ address, state }) => (state === 'healthy' ? address : []));
    const serving = world.hosts.of('control-plane').filter(({ address, isOn }) => isOn && routed.includes(address));
    const older = serving.find((host) => minorOf(versionOf(host.id)) < minorOf(version));
    if (older) world.violate(`${what} is at ${version}, ahead of the API server of ${older.id}`);
  }

  function checkConfiguration(id: string): void {
    const store = cluster(world)?.store;
    const named = store && settingsIn(store, 'kubeadm-config')?.kubernetesVersion;
    // A join fails without the ConfigMap, so one that is missing now was deleted after kubeadm had read it.
    if (named && named !== `v${versionOf(id)}`)
      world.violate(`${id} joins with kubeadm ${versionOf(id)} while kubeadm-config says ${named}`);
  }

  world.hosts.listeners.push((host, action) => {
    if (isRestoring(world)) return;
    if (action === 'add-learner') checkConfiguration(host.id);
    if (action === 'register' && host.group !== 'control-plane') checkBehindApi(host.id, versionOf(host.id));
  });
  world.wire.onWrite(({ name, args }) => {
    const patch = args[0] as Manifest;
    if (name !== 'kubernetes.amend' || patch.kind !== 'DaemonSet') return;
    const image = imageOfWorkload(patch);
    if (image) checkBehindApi('kube-proxy', image.split(':v')[1] ?? '');
  });
}
