/** A setting is declared with `setting()`, under a doc comment: see docs/contributing/add-a-setting.md. */
import type { z } from 'zod';

/** What a deploy does when a setting has changed. Both kinds of replacement are rollouts, and differ in the hash. */
export type OnChange =
  | 'in-place' // Applies to the running cluster.
  | 'later-machines' // Running machines keep the old value.
  | 'replaces-nodes' // Is in the node hash, which covers what a machine is given as it joins.
  | 'replaces-machines' // Is in the machine hash, which covers what a machine is launched with.
  | 'upgrade' // Follows the rules for versions.
  | 'fixed' // The deploy is refused.
  | 'creation-only'; // The deploy is refused, unless it removes the setting.

/** A table of settings. `C` names the kinds of change that the code behind that table implements. */
export type Declarations<C extends OnChange> = Record<string, z.ZodType & { readonly onChange: C }>;

export type KeysWith<T, C extends OnChange> = { [K in keyof T]: T[K] extends { onChange: C } ? K : never }[keyof T];

export function setting<C extends OnChange, T extends z.ZodType>(onChange: C, schema: T) {
  return required(onChange, schema.optional());
}

export function required<C extends OnChange, T extends z.ZodType>(onChange: C, schema: T): T & { onChange: C } {
  return Object.assign(schema.clone(), { onChange });
}

/** The values that `settings` has for the keys of a table, in the table's order. */
export function valuesOf<T, K extends keyof T>(table: Record<K, unknown>, settings: T): Pick<T, K> {
  return Object.fromEntries(Object.keys(table).map((key) => [key, settings[key as K]])) as Pick<T, K>;
}
