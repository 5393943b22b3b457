import type { WithTimeout } from '../timeout.ts';

/** Returns one SDK client of each kind, so that connections are reused between invocations. */
export type ClientPool = <Client>(kind: new (config: object) => Client) => Client;

export interface Aws {
  readonly client: ClientPool;
  readonly withTimeout: WithTimeout;
}

export function clientPool(config: object = {}): ClientPool {
  const clients = new Map<unknown, unknown>();
  return <Client>(kind: new (config: object) => Client): Client => {
    if (!clients.has(kind)) clients.set(kind, new kind(config));
    return clients.get(kind) as Client;
  };
}

interface SdkClient {
  send(command: never, options?: { abortSignal?: AbortSignal }): Promise<unknown>;
}

/** An SDK client's `send`, with every call under the timeout. */
export function senderFor<Client extends SdkClient>(aws: Aws, kind: new (config: object) => Client): Client['send'] {
  return (command: never) => aws.withTimeout((abortSignal) => aws.client(kind).send(command, { abortSignal }));
}

/** A page can be short or empty and still have a successor, so only a missing token ends the list. */
export async function allPages<Page extends { NextToken?: string }>(
  read: (token: string | undefined) => Promise<Page>,
): Promise<Page[]> {
  const pages: Page[] = [];
  let token: string | undefined;
  do {
    const page = await read(token);
    pages.push(page);
    token = page.NextToken;
  } while (token);
  return pages;
}

export function chunks<T>(items: readonly T[], size: number): T[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, index) =>
    items.slice(index * size, (index + 1) * size),
  );
}

export function tagOf(resource: { Tags?: { Key?: string; Value?: string }[] }, key: string): string | undefined {
  return resource.Tags?.find(({ Key }) => Key === key)?.Value;
}
