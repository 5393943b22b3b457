import { z } from 'zod';
import { configSchema } from './schema.ts';

type JsonSchema = z.core.JSONSchema.BaseSchema;

/** What schema/cluster.schema.json holds. Draft 7 is the newest that all editors read. */
export function jsonSchema(descriptions?: ReadonlyMap<unknown, string>): JsonSchema {
  const file = configSchema.extend({ $schema: z.string().optional() }).meta({
    title: 'Muster cluster',
    description: "A cluster's settings. Muster also checks them against each other, which this schema does not.",
  });
  return z.toJSONSchema(file, {
    io: 'input',
    target: 'draft-7',
    override({ zodSchema, jsonSchema: shape }) {
      const { _zod } = zodSchema;
      if (descriptions?.has(zodSchema)) shape.description = descriptions.get(zodSchema);
      // A pattern says the same, and validators do not know zod's formats.
      if (shape.pattern) delete shape.format;
      // What is rewritten before it is checked, such as a taint, has a short form as text.
      if (_zod.def.type === 'pipe' && _zod.def.in._zod.def.type === 'transform' && shape.type === 'object') {
        const longForm = { ...shape };
        for (const key of Object.keys(shape)) delete shape[key];
        shape.anyOf = [{ type: 'string' }, longForm];
      }
    },
  });
}

let described: JsonSchema | undefined;

/** The keys that the mapping at this path may have. */
export function keysAt(path: readonly PropertyKey[]): string[] {
  described ??= jsonSchema();
  return keysIn(described, path);
}

function keysIn(schema: JsonSchema, path: readonly PropertyKey[]): string[] {
  const forms = schema.anyOf ?? schema.oneOf;
  if (forms) return [...new Set(forms.flatMap((form) => keysIn(form, path)))];
  const [key, ...rest] = path;
  if (key === undefined) return Object.keys(schema.properties ?? {}).filter((each) => each !== '$schema');
  const inner = schema.properties?.[String(key)] ?? schema.items ?? schema.additionalProperties;
  return typeof inner === 'object' && !Array.isArray(inner) ? keysIn(inner, rest) : [];
}
