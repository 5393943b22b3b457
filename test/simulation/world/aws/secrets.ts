import type { StaleReads } from '../../../../lab/cloud/stale-reads.ts';
import type { MachineKey } from '../../../../lab/scripted/machine.ts';
import type { Secret, SecretVersion } from '../../../../shared/clients/aws/secrets.ts';
import { DAY } from '../../../../shared/core/clock.ts';
import type { Files } from '../../../../shared/core/documents.ts';
import type { Authorities } from '../../../../shared/pki/authorities.ts';
import type { Pki } from '../../../../shared/pki/rotation.ts';
import type { Seal } from '../../../../shared/pki/seal.ts';
import { namedError } from './table.ts';

export interface MemorySecret {
  readonly secret: Secret;
  /** Oldest first. */
  readonly versions: SecretVersion[];
  readonly staleReplicas: { region: string; reason: string }[];
}

export function memorySecret(lag: StaleReads<SecretVersion[]>): MemorySecret {
  const versions: (SecretVersion & { labels: string[] })[] = [];
  const find = (id: string) => versions.find((version) => version.id === id);
  const staleReplicas: MemorySecret['staleReplicas'] = [];
  const secret: Secret = {
    staleReplicas: async () => [...staleReplicas],
    async read(id) {
      const shown = lag.shown('versions') ?? versions;
      return structuredClone(shown.findLast((version) => id === undefined || version.id === id));
    },
    readLabelled: async (label) =>
      structuredClone((lag.shown('versions') ?? versions).find(({ labels }) => labels.includes(label))),
    async write(id, text) {
      const existing = find(id);
      lag.keep('versions', structuredClone(versions));
      if (!existing) versions.push({ id, text, labels: [] });
      else if (existing.text !== text) throw namedError('ResourceExistsException', 'a version cannot be changed');
    },
    async label(id, label) {
      lag.keep('versions', structuredClone(versions));
      find(id)?.labels.push(label);
    },
  };
  return { secret, versions, staleReplicas };
}

const credential = (name: string) => ({ certificate: `certificate of ${name}`, key: `private-key-of-${name}` });

/** Nothing here does TLS, so the keys need only be recognisable. */
export const AUTHORITIES: Authorities = {
  kubernetes: credential('kubernetes'),
  frontProxy: credential('front-proxy'),
  etcd: credential('etcd'),
  serviceAccount: { publicKey: 'public key', key: 'private-key-of-service-accounts' },
  encryptionKey: 'private-key-of-secrets',
};

/** Later keys have their generation in their text, and their certificates the time at which they were made. */
export function fakePki(createdAt: number): Pki {
  return {
    async generate(now, generation) {
      const later = (name: string) => ({
        certificate: `certificate of ${name}-${generation} from ${now}\n`,
        key: `private-key-of-${name}-${generation}`,
      });
      return {
        kubernetes: later('kubernetes'),
        frontProxy: later('front-proxy'),
        etcd: later('etcd'),
        serviceAccount: { publicKey: `public key ${generation}`, key: `private-key-of-service-accounts-${generation}` },
        encryptionKey: `private-key-of-secrets-${generation}`,
      };
    },
    crossSign: async (certificate, by) => `${certificate.trim()} by ${by.certificate}`,
    keyIdOf: (publicKey) => `id of ${publicKey}`,
    validityOf(certificate) {
      const from = Number(/ from (\d+)/.exec(certificate)?.[1] ?? createdAt);
      return { from, to: from + 3650 * DAY };
    },
  };
}

export interface Envelopes {
  readonly seal: Seal;
  newKey(): MachineKey;
}

/** An envelope only refers to files that are kept here. It is as long as they are, so that batches fill as usual. */
export function fakeEnvelopes(): Envelopes {
  const kept = new Map<string, { recipient: string; files: Files }>();
  let keys = 0;
  return {
    async seal(recipient, files) {
      const ticket = `sealed${kept.size}/`;
      kept.set(ticket, { recipient, files });
      return ticket.padEnd(Object.values(files).join('').length, 'A');
    },
    newKey() {
      const recipient = btoa(`key ${keys++}`);
      return {
        recipient,
        async open(envelope) {
          const found = kept.get(envelope.replace(/A+$/, ''));
          if (found?.recipient !== recipient) throw new Error('the envelope is sealed to another key');
          return found.files;
        },
      };
    },
  };
}
