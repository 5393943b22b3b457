/** The parts of the `salvage`, `restore` and `audit` scripts that reach the bucket, and the old members' volumes. */

import type { Files } from '../../shared/core/documents.ts';
import type { ClusterLink, Copy, RecoveryLink } from './link.ts';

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

function linesOf(text = ''): string[] {
  return text.split('\n').filter(Boolean);
}

export function copiesIn(files: Files): Copy[] {
  return linesOf(files.volumes).map((line) => {
    const [volumeId = '', address = '', , copyId = ''] = line.split(' ');
    return { volumeId, address, copyId };
  });
}

/** Leaves the data for the next `found`, and its source in the answer. */
export async function chooseData(link: ClusterLink, files: Files, answer: string[]): Promise<void> {
  const recovery = recoveryOf(link);
  const copies = copiesIn(files);
  const revisionOf = (copy?: Copy): number => (copy && recovery.revisionAlone(copy)) ?? 0;
  const readable = copies.filter(revisionOf);
  const agreeing = readable.length >= Number(files.quorum) ? recovery.elect(readable) : [];
  const usable = agreeing.length > 0 ? agreeing : readable;
  for (const copy of copies) if (!usable.includes(copy)) answer.push(`refused: ${copy.volumeId}`);

  if (agreeing.length > 0) answer.push(`restored: ${agreeing.map(({ volumeId }) => volumeId).join()}`, 'quorum');
  else if (copies.length > 0 && !('may-lose-writes' in files)) {
    throw new Error('the volumes that EBS has copied so far have no quorum');
  } else {
    const [freshest] = readable.toSorted((a, b) => revisionOf(b) - revisionOf(a));
    if (!(await fetchSnapshot(recovery, files, answer, revisionOf(freshest)))) {
      if (!freshest) throw new Error('every snapshot that was tried is corrupt');
      recovery.takeAlone(freshest);
      answer.push(`restored: ${freshest.volumeId}`);
    }
  }
  answer.push(`revision: ${recovery.database()?.revision}`);
}

async function fetchSnapshot(recovery: RecoveryLink, files: Files, answer: string[], than: number): Promise<boolean> {
  for (const id of linesOf(files.candidates)) {
    if (than > 0 && Number(files[`revisions/${id}`]) <= than) break;
    const isValid = await recovery.download(addressIn(files[`snapshots/${id}`]));
    answer.push(`${isValid ? 'restored' : 'refused'}: ${id}`);
    if (isValid) return true;
  }
  return false;
}
