import { expect, it } from 'vitest';
import { serverOf } from '../../../cli/commands/kubeconfig.ts';

const PRIVATE = { apiHost: 'Private.elb', apiName: 'k8s.example.com' };
const PUBLIC = { ...PRIVATE, publicHost: 'Public.elb' };

it.each([
  [PRIVATE, 'private', 'k8s.example.com:6443'],
  [PUBLIC, 'public', 'k8s.example.com:6443'],
  [PUBLIC, 'private', 'private.elb:6443'],
  [PUBLIC, 'tunnel', 'localhost:16443'],
])('a kubeconfig uses apiName only where the name leads: %j via %s', (endpoints, via, server) => {
  expect(serverOf(endpoints, via, 16443)).toBe(`https://${server}`);
});
