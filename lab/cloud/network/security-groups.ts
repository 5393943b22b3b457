import { z } from 'zod';
import { orThrow } from '../errors.ts';
import type { Ids } from '../ids.ts';
import { ignored, type Properties, pairs, parse, type Tags } from '../properties.ts';
import { ALLOW_ALL, type Direction, matchesPeer, type Peer, parseRule, type Rule } from './rules.ts';

interface Group {
  readonly vpcId: string;
  readonly tags: Tags;
  readonly ingress: Map<string, Rule>;
  readonly egress: Map<string, Rule>;
}

const groupSchema = z.strictObject({
  VpcId: z.string(),
  SecurityGroupIngress: z.array(z.unknown()).default([]),
  SecurityGroupEgress: z.array(z.unknown()).default([]),
  GroupDescription: ignored,
  GroupName: ignored,
  Tags: pairs,
});

const DEFAULT_EGRESS = 'default';
const INLINE = 'inline-';

export class SecurityGroups {
  readonly #ids: Ids;
  readonly #groups = new Map<string, Group>();
  readonly #checkVpc: (id: string) => void;

  constructor(ids: Ids, checkVpc: (id: string) => void) {
    this.#ids = ids;
    this.#checkVpc = checkVpc;
  }

  /** Given the id of a group that exists, replaces its inline rules and keeps the separate ones. */
  put(properties: Properties, id = this.#ids.next('sg')): string {
    const group = parse(groupSchema, properties, 'a security group');
    const { VpcId, SecurityGroupIngress, SecurityGroupEgress } = group;
    this.#checkVpc(VpcId);
    const rules = (direction: Direction, inline: unknown[]): Map<string, Rule> =>
      new Map([
        ...[...(this.#groups.get(id)?.[direction] ?? [])].filter(([key]) => key.startsWith('sgr-')),
        ...inline.map((rule, index) => [INLINE + index, this.#checked(parseRule(direction, rule))] as const),
      ]);
    const ingress = rules('ingress', SecurityGroupIngress);
    const egress = rules('egress', SecurityGroupEgress);
    if (egress.size === 0) egress.set(DEFAULT_EGRESS, ALLOW_ALL);
    this.#groups.set(id, { vpcId: VpcId, tags: group.Tags, ingress, egress });
    return id;
  }

  addRule(direction: Direction, properties: Properties): string {
    const { groupId = '', ...rule } = parseRule(direction, properties);
    const rules = this.get(groupId)[direction];
    const id = this.#ids.next('sgr');
    rules.set(id, this.#checked(rule));
    // The default allow-all egress rule is removed when the first explicit one is added.
    rules.delete(DEFAULT_EGRESS);
    return id;
  }

  get(id: string): Group {
    return orThrow(this.#groups.get(id), 'InvalidGroup.NotFound', `The security group '${id}' does not exist`);
  }

  /** By id. */
  list(): [string, Group][] {
    return [...this.#groups];
  }

  /** Accepts the id of a group or a rule, and returns whether it existed. */
  remove(id: string): boolean {
    const groups = [...this.#groups.values()];
    return this.#groups.delete(id) || groups.some(({ ingress, egress }) => ingress.delete(id) || egress.delete(id));
  }

  /** The rules of `own` that match the peer. */
  rules(direction: Direction, own: Peer, peer: Peer): Rule[] {
    return own.securityGroupIds.flatMap((id) =>
      [...this.get(id)[direction].values()].filter((rule) => matchesPeer(rule, peer)),
    );
  }

  #checked(rule: Rule): Rule {
    if (rule.peerGroupId) this.get(rule.peerGroupId);
    return rule;
  }
}
