/** Cilium can be upgraded, or rolled back, by one minor at a time. */

import { contentHash } from '../../core/documents.ts';
import type { ChartSpec, Spec } from '../spec.ts';
import { knownRelease, minorOf } from './versions.ts';

function ciliumIn(network: ChartSpec | undefined): string | undefined {
  return network?.chart === 'cilium' ? network.version : undefined;
}

/** `applied` is the hash of the chart that was last installed, which is an earlier spec's while this one's fails or waits. */
export function installedCilium({ network, inherited }: Spec, applied: string | undefined): string | undefined {
  if (applied === undefined) return undefined;
  const isCurrent = network !== undefined && applied === contentHash(network);
  return (isCurrent ? undefined : inherited?.ciliumVersion) ?? ciliumIn(network);
}

export function ciliumErrors(next: ChartSpec | undefined, current: Spec, applied: string | undefined): string[] {
  const [wanted, installed] = [ciliumIn(next), installedCilium(current, applied)];
  if (!wanted || !installed || wanted === ciliumIn(current.network)) return [];
  const step = minorOf(wanted) - minorOf(installed);
  if (!(Math.abs(step) > 1)) return [];
  const between = minorOf(installed) + Math.sign(step);
  const remedy = `deploy networkChart.version ${knownRelease('cilium', between) ?? `1.${between}`} first`;
  return [`the cluster runs Cilium ${installed}, and ${wanted} skips a minor version: ${remedy}`];
}
