import { delimiter, join } from 'node:path';
import { contained, isAwsVariable, type Variables } from '../containment.ts';
import type { Layout } from '../daemon/layout.ts';
import { shellWord } from '../tools/run.ts';
import { callLab } from './client.ts';

/** With these, `aws`, `cdk`, `kubectl`, `helm` and `muster` are on the path and talk to the lab alone. */
export async function labVariables(lab: Layout): Promise<Variables> {
  const { endpoint, operatorKey, vpc } = await callLab(lab, 'connection', null);
  const path = (process.env.PATH ?? '').split(delimiter).filter((folder) => folder !== lab.programs);
  return {
    ...Object.fromEntries(
      Object.keys(process.env)
        .filter(isAwsVariable)
        .map((name) => [name, undefined]),
    ),
    ...contained(),
    AWS_ENDPOINT_URL: endpoint,
    AWS_ACCESS_KEY_ID: operatorKey,
    AWS_PAGER: '',
    // An app reads this file too. `cdk` overwrites CDK_CONTEXT_JSON, and any `-c` would hide CDK_CONTEXT.
    CONTEXT_OVERFLOW_LOCATION_ENV: lab.context,
    CDK_HOME: join(lab.folder, 'cdk'),
    KUBECONFIG: lab.kubeconfig,
    KUBECACHEDIR: join(lab.folder, 'kubectl-cache'),
    MUSTER_LAB: lab.name,
    MUSTER_PROXY_URL: endpoint,
    MUSTER_LAB_VPC: JSON.stringify(vpc),
    PATH: [lab.programs, ...path].join(delimiter),
  };
}

export function toShell(variables: Variables): string {
  return Object.entries(variables)
    .map(([name, value]) => (value === undefined ? `unset ${name}` : `export ${name}=${shellWord(value)}`))
    .join('\n');
}
