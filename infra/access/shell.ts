import { CfnDocument } from 'aws-cdk-lib/aws-ssm';
import { Construct } from 'constructs';
import { shellDocumentName } from '../../shared/api/access.ts';
import { TAGS } from '../../shared/core/names.ts';
import type { Grant } from '../cdk/nag.ts';
import { sessionGrants } from '../network/tunnel.ts';

interface ShellProps {
  readonly cluster: string;
  readonly apiHost: string;
}

/** The document for `muster shell`. */
export class Shell extends Construct {
  readonly grants: readonly Grant[];

  constructor(scope: Construct, id: string, { cluster, apiHost }: ShellProps) {
    super(scope, id);
    // IAM checks a session's document and its instance separately. So a role with this document and another cluster's
    // tunnel would get a shell there, unless the machine refused. Nodes of earlier releases have only their kubeconfigs.
    const isOwn = `grep -qsxF ${cluster} /etc/muster/cluster || grep -qsiF //${apiHost}: /etc/kubernetes/*.conf`;
    const refusal = `This machine has not been set up as a node of ${cluster}.`;
    const commands = `if ${isOwn}; then cd; exec bash -l; fi; echo "${refusal}"; exit 1`;
    const document = new CfnDocument(this, 'Document', {
      name: shellDocumentName(cluster),
      documentType: 'Session',
      updateMethod: 'NewVersion',
      content: {
        schemaVersion: '1.0',
        description: 'Muster: a shell on a node',
        sessionType: 'InteractiveCommands',
        properties: { linux: { commands, runAsElevated: true } },
      },
    });
    this.grants = sessionGrants(this, document.ref, { [TAGS.cluster]: cluster });
  }
}
