import type { Distribution } from './settings.ts';
import type { GroupInstance } from './state.ts';

/** Zones with the fewest instances come first. */
export function subnetsToTry(zoneBySubnet: ReadonlyMap<string, string>, counted: readonly GroupInstance[]): string[] {
  const counts = countByZone(counted);
  const ranked = [...zoneBySubnet].map(([subnetId, zone]) => ({ subnetId, count: counts.get(zone) ?? 0 }));
  return ranked.sort((one, other) => one.count - other.count).map(({ subnetId }) => subnetId);
}

/** The base is On-Demand, and so is the given share of the rest, rounded up. */
export function isNextSpot(distribution: Distribution, counted: readonly { isSpot: boolean }[]): boolean {
  const { OnDemandBaseCapacity: base, OnDemandPercentageAboveBaseCapacity: percentage } = distribution;
  const wanted = base + Math.ceil((Math.max(counted.length + 1 - base, 0) * percentage) / 100);
  return counted.filter(({ isSpot }) => !isSpot).length >= wanted;
}

/** The default termination policy: the fullest zone, then the oldest template, then at random. */
export function pickForScaleIn<Member extends GroupInstance>(
  counted: readonly Member[],
  templateId: string,
  random: () => number,
): Member | undefined {
  const counts = countByZone(counted);
  const unprotected = counted.filter(({ isProtected }) => !isProtected);
  const inFullestZone = lowest(unprotected, ({ zone }) => -(counts.get(zone) ?? 0));
  const oldest = lowest(inFullestZone, ({ template }) => (template.id === templateId ? template.version : 0));
  return oldest[Math.floor(random() * oldest.length)];
}

function countByZone(instances: readonly GroupInstance[]): Map<string, number> {
  const counts = new Map<string, number>();
  for (const { zone } of instances) counts.set(zone, (counts.get(zone) ?? 0) + 1);
  return counts;
}

function lowest<T>(items: readonly T[], score: (item: T) => number): T[] {
  const least = Math.min(...items.map(score));
  return items.filter((item) => score(item) === least);
}
