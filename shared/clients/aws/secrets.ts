import {
  DescribeSecretCommand,
  GetSecretValueCommand,
  PutSecretValueCommand,
  SecretsManagerClient,
  UpdateSecretVersionStageCommand,
} from '@aws-sdk/client-secrets-manager';
import { isErrorNamed } from '../../core/errors.ts';
import { type Aws, senderFor } from './aws.ts';

export interface SecretVersion {
  readonly id: string;
  readonly text: string;
  readonly labels: readonly string[];
}

export interface Secret {
  /** The current version, or the one named. Undefined when there is none. */
  read(versionId?: string): Promise<SecretVersion | undefined>;
  readLabelled(label: string): Promise<SecretVersion | undefined>;
  /** A version can be written once: a second, different value under its id is refused. */
  write(versionId: string, text: string): Promise<void>;
  label(versionId: string, label: string): Promise<void>;
  /** The replicas that may lack the current version, and why. */
  staleReplicas(): Promise<{ readonly region: string; readonly reason: string }[]>;
}

export function connectSecret(aws: Aws, SecretId: string): Secret {
  const send = senderFor(aws, SecretsManagerClient);

  async function read(which: { VersionId?: string; VersionStage?: string }): Promise<SecretVersion | undefined> {
    try {
      const found = await send(new GetSecretValueCommand({ SecretId, ...which }));
      return { id: found.VersionId ?? '', text: found.SecretString ?? '', labels: found.VersionStages ?? [] };
    } catch (error) {
      if (isErrorNamed(error, 'ResourceNotFoundException')) return undefined;
      throw error;
    }
  }

  return {
    read: (VersionId) => read({ VersionId }),
    readLabelled: (VersionStage) => read({ VersionStage }),
    async write(ClientRequestToken, SecretString) {
      await send(new PutSecretValueCommand({ SecretId, ClientRequestToken, SecretString }));
    },
    async label(MoveToVersionId, VersionStage) {
      await send(new UpdateSecretVersionStageCommand({ SecretId, MoveToVersionId, VersionStage }));
    },
    async staleReplicas() {
      const { ReplicationStatus = [] } = await send(new DescribeSecretCommand({ SecretId }));
      return ReplicationStatus.flatMap(({ Region: region = '', Status = '', StatusMessage: reason = Status }) =>
        Status === 'InSync' ? [] : { region, reason },
      );
    },
  };
}
