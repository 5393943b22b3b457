import type { Properties } from './template.ts';

export interface Physical {
  /** What `Ref` gives. */
  readonly id: string;
  readonly attributes?: Readonly<Record<string, string>>;
  /** Stands in for an attribute that the lab does not model. */
  placeholder?(attribute: string): string;
}

export interface Operation {
  readonly stack: { readonly id: string; readonly name: string };
  readonly logicalId: string;
  readonly type: string;
  /** Whether it is part of a cluster, and not a resource of the user's own. */
  readonly isMusterOwned: boolean;
  /** Reports something that was accepted without effect. */
  list(unmodelled: string): void;
  /** A fresh name, made as CloudFormation makes them. */
  newName(limit?: number): string;
  /** Aborts when another resource's failure cancels this one. */
  readonly signal: AbortSignal;
}

export interface ResourceType<P = Properties> {
  /** Any other property is refused or listed, so that none is silently ignored. */
  readonly properties: readonly string[];
  create(properties: P, operation: Operation): Promise<Physical> | Physical;
  /** Without this, any change replaces the resource. */
  update?(physical: Physical, properties: P, operation: Operation): Promise<Physical> | Physical;
  /** Properties whose change replaces the resource although it has `update`. */
  readonly replacedBy?: readonly string[];
  /** An update changes its attributes. */
  readonly hasVersions?: boolean;
  /** Waits until a created or updated resource is complete. It exists, and must be deleted, even when this fails. */
  settle?(physical: Physical, properties: P, operation: Operation, previous: P | undefined): Promise<void>;
  delete(physical: Physical, properties: P, operation: Operation): Promise<unknown> | unknown;
}

export type ResourceTypes = Readonly<Record<string, ResourceType>>;

/** Gives a type's handlers the shape of their properties, which cfn-lint checks in the template. */
export function resourceType<P>(type: ResourceType<P>): ResourceType {
  return type as unknown as ResourceType;
}

/** A resource that changes nothing that the lab could show. */
export function noOpType(properties: readonly string[], attributes: readonly string[] = []): ResourceType {
  return {
    properties,
    create(_properties, { newName }) {
      const id = newName();
      return { id, attributes: Object.fromEntries(attributes.map((attribute) => [attribute, id])) };
    },
    update: (physical) => physical,
    delete: () => undefined,
  };
}
