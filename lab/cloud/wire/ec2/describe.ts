/** EC2's describe calls for all but instances, which differ only in their filters and their list's name. */
import { z } from 'zod';
import { unsupported } from '../../errors.ts';
import { wildcard } from '../../iam/policies.ts';
import { between, type Tags } from '../../properties.ts';
import { type Call, type Operation, operation } from '../call.ts';
import { listOf } from '../query.ts';

export interface ListItem {
  readonly id: string;
  /** The value that each of its filters compares. */
  readonly filters: Readonly<Record<string, string>>;
  readonly tags?: Tags;
  readonly shape: object;
}

export const describeRequest = z.strictObject({
  Filter: listOf(z.strictObject({ Name: z.string(), Value: listOf(z.string()) })),
  MaxResults: between(5, 1000).default(1000),
  NextToken: z.string().optional(),
});

export function describeCall(listName: string, all: (call: Call) => ListItem[]): Operation {
  return operation(describeRequest, (input, call) => listPage(listName, all(call), input, call));
}

export function listPage(
  listName: string,
  all: readonly ListItem[],
  { Filter, MaxResults, NextToken }: z.output<typeof describeRequest>,
  call: Call,
): object {
  const matching = all.filter((item) =>
    Filter.every(({ Name, Value }) => Value.some((wanted) => valuesOf(item, Name).some(wildcard(wanted)))),
  );
  const page = call.page(matching, { token: NextToken, limit: MaxResults, key: ({ id }) => id });
  const shapes = page.items.map(({ shape, tags }) => ({ ...shape, tagSet: tags && tagSetOf(tags) }));
  return { [listName]: shapes, nextToken: page.token };
}

export function tagSetOf(tags: Tags): object[] {
  return Object.entries(tags).map(([key, value]) => ({ key, value }));
}

function valuesOf({ filters, tags }: ListItem, name: string): string[] {
  if (tags && name === 'tag-key') return Object.keys(tags);
  if (tags && name.startsWith('tag:')) return [tags[name.slice('tag:'.length)] ?? []].flat();
  const value = filters[name];
  if (value === undefined) throw unsupported(`the filter ${name}`);
  return [value];
}
