/** Resource requests for the default charts that come with none. Without any, a pod is the first to be starved or evicted. */

import type { Document } from '../core/documents.ts';
import { isMapping } from '../core/documents.ts';

/** A chart's `resources`, unless the user's values have their own: a limit of theirs could be below this request. */
function requests(cpu: string, memory: string, usersValues: unknown): Document {
  return isMapping(usersValues) && 'resources' in usersValues ? {} : { resources: { requests: { cpu, memory } } };
}

/** The charts of the storage driver and metrics-server have requests of their own. */
export function addonRequests(addon: string, usersValues: Document): Document {
  if (addon === 'clusterAutoscaler') return requests('100m', '300Mi', usersValues);
  return addon === 'loadBalancerController' ? requests('50m', '128Mi', usersValues) : {};
}

export function ciliumRequests(usersValues: Document): Document {
  return {
    ...requests('25m', '128Mi', usersValues),
    operator: requests('25m', '128Mi', usersValues.operator),
    envoy: requests('10m', '32Mi', usersValues.envoy),
  };
}
