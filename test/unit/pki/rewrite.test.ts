import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, it, vi } from 'vitest';
import { rewritePage } from '../../../functions/control-plane/rotation/patch-secrets.ts';
import { connectGet } from '../../../shared/clients/kubernetes/list.ts';
import { timeoutsOn } from '../../../shared/clients/timeout.ts';
import { MINUTE, systemClock } from '../../../shared/core/clock.ts';
import { createSecrets, secretNumbered, startEncryptingServer } from './encrypting-server.ts';

const COUNT = 210;
const PATIENTLY = { timeout: 3 * MINUTE, interval: 200 };
const folder = mkdtempSync(join(tmpdir(), 'muster-'));
let api;

async function restartWith(keys) {
  await api?.stop();
  api = await startEncryptingServer(folder, keys, { 'etcd-compaction-interval': '1s', 'watch-cache': false });
  await vi.waitUntil(api.isReady, PATIENTLY);
}

afterAll(async () => {
  await api.stop();
  rmSync(folder, { recursive: true });
});

it('every Secret opens without the old key, though a compaction ends the token between two pages', async () => {
  await restartWith([1]);
  await createSecrets(api, COUNT, Buffer.from('word'));
  await restartWith([2, 1]);
  const get = connectGet(api.server, api.identity, timeoutsOn(systemClock));

  const token = await rewritePage(api.kubernetes);
  const continued = () => get('/api/v1/secrets', { limit: '1', continue: token }, (response) => response.json());
  await vi.waitFor(() => expect(continued()).rejects.toMatchObject({ status: 410 }), PATIENTLY);
  expect(await rewritePage(api.kubernetes, token)).toBeUndefined();

  await restartWith([2]);
  expect(await api.kubernetes.secretsLabelled('default', '')).toHaveLength(COUNT);
  expect(String((await api.kubernetes.readSecret(secretNumbered(99))).data.value)).toBe('word');
});
