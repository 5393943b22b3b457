import type { Distribution } from './settings.ts';
import type { GroupInstance } from './state.ts';

/** Zones with the fewest instances come first. */
export function subnetsToTry(zoneBySubnet: ReadonlyMap<string, string>, counted: readonly GroupInstance[]): string[] {
  const counts = countByZone(counted);
  const ranked = [...zoneBySubnet].map(([subnetId, zone]) => ({ subnetId, count: counts.get(zone) ?? 0 }));
  return ranked.sort((one, other) => one.count - other.count).map(({ subnetId }) => subnetId);
}

/** How many of them would have to be On-Demand in place of Spot, in a group of that size. Negative for too many. */
export function onDemandShortfall(
  { OnDemandBaseCapacity: base, OnDemandPercentageAboveBaseCapacity: percentage }: Distribution,
  counted: readonly { isSpot: boolean }[],
  size: number,
): number {
  // The base is On-Demand, and so is the given share of the rest, rounded up.
  const wanted = Math.min(base, size) + Math.ceil((Math.max(size - base, 0) * percentage) / 100);
  return wanted - counted.filter(({ isSpot }) => !isSpot).length;
}

/** A scale-in first chooses between Spot and On-Demand, and only then applies its termination policy. */
export function ofSurplusType<Member extends { isSpot: boolean }>(
  distribution: Distribution,
  counted: readonly Member[],
): Member[] {
  const isSpotSurplus = onDemandShortfall(distribution, counted, counted.length - 1) >= 0;
  return counted.filter(({ isSpot }) => isSpot === isSpotSurplus);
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
