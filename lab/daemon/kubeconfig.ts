import { rename, writeFile } from 'node:fs/promises';
import { SPEC_RESOURCE } from '../../shared/api/custom-resources.ts';
import { DAY } from '../../shared/core/clock.ts';
import { coalesced } from '../../shared/core/coalesced.ts';
import { describeError } from '../../shared/core/errors.ts';
import { apiServer } from '../../shared/core/names.ts';
import { type Authorities, issueClientCredential, trustedCertificates } from '../../shared/pki/authorities.ts';
import { isCreated } from '../stack/deployment.ts';
import type { Account } from './account.ts';
import { type KubeContext, kubeconfigText } from './kubeconfig-text.ts';

/** Such a stack still lists the resources that it has deleted. */
const DELETING = ['ROLLBACK_IN_PROGRESS', 'DELETE_IN_PROGRESS'];

/** Writes the file anew for each new cluster and each step of a rotation, so that kubectl always works. */
export function syncKubeconfig(account: Account, proxy: string, file: string): Promise<void> {
  const write = coalesced(async () => {
    // Renamed into place, so that a kubectl that starts meanwhile never reads an empty file.
    await writeFile(`${file}.draft`, await kubeconfigOf(account, proxy), { mode: 0o600 });
    await rename(`${file}.draft`, file);
  });
  const rewrite = (): void => void write().catch((error) => account.journal.write('lab', describeError(error)));
  account.stacks.onEvent(({ resource, status }) => {
    if (resource?.type === SPEC_RESOURCE && status === 'CREATE_COMPLETE') rewrite();
  });
  account.secretChanges.on('put', rewrite);
  return write();
}

/** An administrator's context for each cluster, the newest as the current one. The lab's endpoint is their proxy. */
export async function kubeconfigOf(account: Account, proxy: string): Promise<string> {
  const specs = account.stacks
    .all()
    .filter(({ status }) => !DELETING.includes(status))
    .flatMap(({ live }) => [...live.values()])
    .filter(({ definition }) => definition.Type === SPEC_RESOURCE)
    .filter(isCreated);
  const contexts = await Promise.all(
    specs.map(async ({ properties: { ServiceToken, Settings, ApiHost } }): Promise<KubeContext> => {
      const SecretId = account.functions.find(String(ServiceToken))?.environment.MUSTER_AUTHORITIES_SECRET;
      const { SecretString } = await account.moto.call<{ SecretString: string }>('secretsmanager', 'GetSecretValue', {
        SecretId,
      });
      const authorities = JSON.parse(SecretString) as Authorities;
      const identity = { user: 'lab-operator', group: 'system:masters' };
      return {
        name: (JSON.parse(String(Settings)) as { name: string }).name,
        server: apiServer(String(ApiHost).toLowerCase()),
        proxy,
        authority: trustedCertificates(authorities, 'kubernetes'),
        credential: await issueClientCredential(authorities.kubernetes, identity, Date.now(), 30 * DAY),
      };
    }),
  );
  return kubeconfigText(contexts);
}
