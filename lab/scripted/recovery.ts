/** The parts of the `salvage`, `restore` and `audit` scripts that reach the bucket. */

import type { Files } from '../../shared/core/documents.ts';
import type { ClusterLink, RecoveryLink } from './link.ts';

function recoveryOf({ recovery }: ClusterLink): RecoveryLink {
  if (!recovery) throw new Error("this lab's machines cannot reach the bucket: use the full lab");
  return recovery;
}

function addressIn(configuration = ''): string {
  return /^url = "(.*)"$/m.exec(configuration)?.[1] ?? '';
}

export function uploadDatabase(link: ClusterLink, files: Files): Promise<void> {
  return recoveryOf(link).upload(addressIn(files.upload));
}

export function uploadAuditLog(link: ClusterLink, files: Files): Promise<void> {
  return recoveryOf(link).uploadAuditLog(addressIn(files.upload));
}

export async function fetchSnapshot(link: ClusterLink, files: Files, answer: string[]): Promise<void> {
  for (const id of files.candidates?.trim().split('\n') ?? []) {
    const isValid = await recoveryOf(link).download(addressIn(files[`snapshots/${id}`]));
    answer.push(`${isValid ? 'restored' : 'refused'}: ${id}`);
    if (isValid) return;
  }
  throw new Error('every snapshot that was tried is corrupt');
}
