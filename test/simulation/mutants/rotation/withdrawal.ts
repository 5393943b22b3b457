import { MINUTE } from '../../../../shared/core/clock.ts';
import { putLegacyToken } from '../../credentials/secrets.ts';
import { rotate, rotateFully, untilStep } from '../../scenarios/support/rotation.ts';
import { AUTHORITIES } from '../../world/aws/secrets.ts';
import { type Mutant, withKubernetes, withSnapshot, withSpec } from '../mutant.ts';
import { rotating, withEncryptionKeys } from './scenarios.ts';

const TOKEN = { namespace: 'shop', name: 'token' };

const keepingOldKey = withEncryptionKeys((keys) => [...keys, { name: 'muster-1', secret: AUTHORITIES.encryptionKey }]);

export const MUTANTS: Mutant[] = [
  {
    flaw: 'overlooks legacy tokens',
    violation: 'the old credentials were withdrawn, though they are needed by shop/token',
    ...rotating('service-account-key'),
    alter: withKubernetes(() => ({ legacyTokens: async () => [] })),
    async scenario(simulation) {
      putLegacyToken(simulation.cluster.store, TOKEN);
      await rotate(simulation, 'service-account-key');
      await untilStep(simulation, 'switch workers');
      await simulation.runFor(MINUTE);
      putLegacyToken(simulation.cluster.store, TOKEN);
    },
  },
  {
    flaw: 'does not wait for the workers after the switch',
    violation: 'the old credentials were withdrawn, though they are needed by i-',
    ...rotating('authorities', 1),
    alter: withSnapshot('control-plane', (world) =>
      world.init?.credentials?.generation === 4 ? { ...world, workerGeneration: { generation: 4 } } : world,
    ),
  },
  {
    flaw: 'overlooks rotation.overlap',
    violation: 'the old credentials were withdrawn before the overlap had ended',
    ...rotating('service-account-key'),
    shape: { settings: { rotation: { overlap: '2m' } } },
    alter: withSpec(() => ({ rotation: { overlap: 0 } })),
  },
  {
    flaw: 'forgets the earlier encryption keys',
    violation: 'an encryption key was dropped, which is needed to restore ',
    ...rotating('encryption-key'),
    alter: {
      clients: (clients) => ({
        ...clients,
        authorities: {
          read: clients.authorities.read,
          staleReplicas: clients.authorities.staleReplicas,
          write: (id, text) =>
            clients.authorities.write(id, JSON.stringify({ ...JSON.parse(text), earlierEncryptionKeys: undefined })),
        },
      }),
    },
  },
  {
    flaw: 'rewrites no Secret, and leaves the old key to the API servers',
    violation: 'the rotation ended, though the old key still opens ',
    ...rotating('encryption-key'),
    alter: {
      clients: (clients, connection) =>
        withKubernetes(() => ({ secretNames: async () => ({ names: [] }) })).clients(
          keepingOldKey.clients(clients, connection),
          connection,
        ),
    },
  },
  {
    flaw: 'leaves the old key to the API servers',
    violation: '* still trusts the withdrawn secrets',
    ...rotating('encryption-key'),
    alter: keepingOldKey,
  },
  {
    flaw: 'leaves the old authorities to extension API servers',
    violation: 'extension API servers or the issuer go on trusting the withdrawn kubernetes',
    ...rotating('authorities'),
    alter: withKubernetes((real) => ({
      amend: async (patch) => patch.metadata.name.startsWith('extension') || real.amend(patch),
    })),
    async scenario(simulation) {
      await rotateFully(simulation, 'authorities');
      await simulation.runFor(6 * MINUTE);
    },
  },
];
