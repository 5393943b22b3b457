import { Stack } from 'aws-cdk-lib';
import { CfnDocument } from 'aws-cdk-lib/aws-ssm';
import { Construct } from 'constructs';
import { PORTS } from '../../shared/core/names.ts';
import type { Grant } from '../cdk/nag.ts';
import { allow, tagCondition } from '../permissions.ts';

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
    const arn = (service: string, resource: string, resourceName: string): string =>
      Stack.of(this).formatArn({ service, resource, resourceName });
    // biome-ignore lint/suspicious/noTemplateCurlyInString: a variable of IAM's
    const ownSessions = { 'ssm:resourceTag/aws:ssmmessages:session-id': '${aws:userid}' };
    return [
      { ...allow(arn('ssm', 'document', this.documentName), 'ssm:StartSession'), conditions: DOCUMENT_CHECK },
      {
        ...allow(arn('ec2', 'instance', '*'), 'ssm:StartSession'),
        conditions: { ...DOCUMENT_CHECK, ...tagCondition('ssm:resourceTag', cluster, 'control-plane').conditions },
      },
      {
        ...allow(arn('ssm', 'session', '*'), 'ssm:ResumeSession', 'ssm:TerminateSession'),
        conditions: { StringLike: ownSessions },
      },
      allow('*', 'ssmmessages:OpenDataChannel'),
    ];
  }
}
