import type { Aws, ClientPool } from '../../shared/clients/aws/aws.ts';

type Kind = new (config: object) => object;

/** The same clients, for another region. */
export function inRegion(aws: Aws, region: string): Aws {
  if (!region) return aws;
  const kinds = new Map<Kind, Kind>();
  function client(kind: Kind): object {
    const regional =
      kinds.get(kind) ??
      class extends kind {
        constructor(config: object) {
          super({ ...config, region });
        }
      };
    kinds.set(kind, regional);
    return aws.client(regional);
  }
  return { withTimeout: aws.withTimeout, client: client as ClientPool };
}
