import { Stack } from 'aws-cdk-lib';
import { CfnDocument } from 'aws-cdk-lib/aws-ssm';
import { Construct } from 'constructs';
import { PORTS, TAGS } from '../../shared/core/names.ts';
import type { Grant } from '../cdk/nag.ts';
import { allow } from '../permissions.ts';

/** Without it, a session that names no document could be a shell. */
const DOCUMENT_CHECK = { BoolIfExists: { 'ssm:SessionDocumentAccessCheck': 'true' } };

/** The document for a session to a node's API server. AWS's own documents would allow any port, etcd's too. */
export class Tunnel extends Construct {
  readonly documentName: string;

  constructor(scope: Construct, id: string) {
    super(scope, id);
    this.documentName = new CfnDocument(this, 'Document', {
      documentType: 'Session',
      updateMethod: 'NewVersion',
      content: {
        schemaVersion: '1.0',
        description: 'Muster: a tunnel to the API',
        sessionType: 'Port',
        parameters: { localPortNumber: { type: 'String', allowedPattern: '^[0-9]{1,5}$' } },
        properties: {
          type: 'LocalPortForwarding',
          portNumber: String(PORTS.api),
          localPortNumber: '{{ localPortNumber }}',
        },
      },
    }).ref;
  }

  grants(cluster: string): Grant[] {
    // biome-ignore lint/suspicious/noTemplateCurlyInString: a variable of IAM's
    const ownSessions = { 'ssm:resourceTag/aws:ssmmessages:session-id': '${aws:userid}' };
    return [
      ...sessionGrants(this, this.documentName, { [TAGS.cluster]: cluster, [TAGS.role]: 'control-plane' }),
      {
        ...allow(arnIn(this, 'ssm', 'session/*'), 'ssm:ResumeSession', 'ssm:TerminateSession'),
        conditions: { StringLike: ownSessions },
      },
      allow('*', 'ssmmessages:OpenDataChannel'),
    ];
  }
}

/** For starting a session with this document, on the instances that have these tags. */
export function sessionGrants(scope: Construct, document: string, tags: Readonly<Record<string, string>>): Grant[] {
  const tagged = Object.entries(tags).map(([key, value]) => [`ssm:resourceTag/${key}`, value]);
  return [
    { ...allow(arnIn(scope, 'ssm', `document/${document}`), 'ssm:StartSession'), conditions: DOCUMENT_CHECK },
    {
      ...allow(arnIn(scope, 'ec2', 'instance/*'), 'ssm:StartSession'),
      conditions: { ...DOCUMENT_CHECK, StringEquals: Object.fromEntries(tagged) },
    },
  ];
}

function arnIn(scope: Construct, service: string, resource: string): string {
  return Stack.of(scope).formatArn({ service, resource });
}
