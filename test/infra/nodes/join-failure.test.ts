import { spawnSync } from 'node:child_process';
import { expect, it } from 'vitest';

const REFUSED = String.raw`err="Internal error occurred: failed calling webhook \"policy.test\": connection refused"`;

function lastWordsWith(LOG) {
  const script = 'set -euo pipefail; journalctl() { echo "$LOG"; }; source infra/node/refusal.sh; fail_with_refusal';
  const { status, stdout } = spawnSync('bash', ['-c', script], { env: { ...process.env, LOG }, encoding: 'utf8' });
  return [status, stdout];
}

it('a failed join names the webhook that refused its Node', () => {
  expect(lastWordsWith(`"Unable to register node with API server" ${REFUSED}\n"Started"`)).toEqual([
    1,
    'admission refused the kubelet: calling webhook "policy.test": connection refused"\n',
  ]);
});

it('a failed join blames no webhook that refused only an Event', () => {
  expect(lastWordsWith(`"Server rejected event (will not retry!)" ${REFUSED}`)).toEqual([1, '']);
});
