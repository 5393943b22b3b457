import { ApiException } from '@kubernetes/client-node';
import { expect, it } from 'vitest';
import { findDependent } from '../../../functions/addons/objects/dependents.ts';
import { KubernetesError } from '../../../shared/clients/kubernetes/call.ts';

it('a kind whose definition has just been deleted has no object in a namespace, and the other kinds still count', async () => {
  const resource = (kind) => ({
    apiVersion: 'a.example/v1',
    kind,
    name: kind,
    namespaced: true,
    verbs: ['list', 'delete'],
  });
  const discovery = {
    groupVersions: async () => ['a.example/v1'],
    resourcesOf: async () => ['Gone', 'Widget'].map(resource),
  };
  async function rest(_method, path) {
    if (path.includes('Gone')) throw new KubernetesError(new ApiException(404, '', '404 page not found', {}));
    return { metadata: {}, items: [{ metadata: { namespace: 'shop', name: 'one' } }] };
  }

  expect(await findDependent({ kind: 'Namespace', metadata: { name: 'shop' } }, [], { rest, discovery })).toBe(
    'Widget shop/one',
  );
});
