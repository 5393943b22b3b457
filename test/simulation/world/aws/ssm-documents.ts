/** The stack's documents without their scripts, which scripted machines act out by name. */
import type { Cloud } from '../../../../lab/cloud/cloud.ts';
import { ENTRIES_PATTERN } from '../../../../shared/nodes/commands/entries.ts';

const PARAMETERS = {
  prepare: ['KubernetesVersion', 'ArtifactMirror', 'EtcdVersion', 'EtcdMirror', 'EcrProvider', 'NodeFiles'],
  init: ['ApiHost'],
  join: [],
  shutdown: [],
  audit: [],
  halt: [],
  salvage: [],
  restore: ['ApiHost'],
};

export const DOCUMENT_VARIABLES = Object.fromEntries(
  Object.keys(PARAMETERS).map((name) => [`MUSTER_${name.toUpperCase()}_DOCUMENT`, name]),
);

export function putDocuments({ runCommand }: Cloud): void {
  for (const [name, others] of Object.entries(PARAMETERS)) {
    runCommand.putDocument(name, {
      schemaVersion: '2.2',
      parameters: {
        Orders: { type: 'String', allowedPattern: ENTRIES_PATTERN },
        ...Object.fromEntries(others.map((parameter) => [parameter, { type: 'String' }])),
      },
      mainSteps: [{ action: 'aws:runShellScript', name, inputs: { runCommand: [] } }],
    });
  }
}
