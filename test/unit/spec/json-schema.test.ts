import { globSync, readFileSync } from 'node:fs';
import { Ajv } from 'ajv';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { jsonSchema } from '../../../infra/config/json-schema.ts';
import { configSchema } from '../../../infra/config/schema.ts';
import { merge } from '../../../shared/core/documents.ts';
import { DESCRIPTIONS } from '../../reference/settings.ts';

const published = JSON.parse(readFileSync('schema/cluster.schema.json', 'utf8'));
const isValid = new Ajv({ allowUnionTypes: true }).compile(published);
const BASE = parse(readFileSync('cluster.yaml', 'utf8'));
const isClusterFile = (file) => /^apiVersion: muster\/v1$/m.test(readFileSync(file, 'utf8'));

/** Every place that the schema describes, as a function that puts a value there. */
function placesIn(schema, put = (value) => value) {
  const forms = schema.anyOf ?? schema.oneOf;
  if (forms) return forms.flatMap((form) => placesIn(form, put));
  const { properties = {}, items, additionalProperties: rest } = schema;
  return [
    put,
    ...Object.entries(properties).flatMap(([key, inner]) =>
      key === '$schema' ? [] : placesIn(inner, (value) => put({ [key]: value })),
    ),
    ...(items ? placesIn(items, (value) => put([value])) : []),
    ...(rest ? placesIn(rest, (value) => put({ general: value })) : []),
  ];
}

describe('the JSON Schema', () => {
  it('is current: "npm run reference" writes it', () => {
    expect(published).toEqual(jsonSchema(DESCRIPTIONS));
  });

  it.each(['cluster.yaml', ...globSync('examples/**/*.yaml').filter(isClusterFile)])('takes %s', (file) => {
    isValid(parse(readFileSync(file, 'utf8'), { merge: true }));

    expect(isValid.errors).toBeNull();
  });

  it('agrees with the reader on any kind of value at any key, but for rules that only code can state', () => {
    const words = ['', 'a', 'a b', '15m', 'v1.34.3', '10.0.0.0/16', 'https://a.example', 'a=b:NoSchedule'];
    const values = [...words, -1, 0, 2, 3, 1.5, 1e6, true, null, [], ['a'], {}, { unknown: 'a' }];
    const files = placesIn(published)
      .slice(1)
      .flatMap((put) => values.map((value) => merge(BASE, put(value))));
    const verdicts = files.map((file) => {
      const issues = configSchema.safeParse(file).error?.issues ?? [];
      return { file, issues, isValid: isValid(file) };
    });
    // To the schema, the short form of a taint is any text.
    const isBeyondSchema = ({ file, issues }) =>
      issues.every(({ code }) => code === 'custom') || /taints":\["/i.test(JSON.stringify(file));

    expect(verdicts.filter(({ issues }) => issues.length === 0).length).toBeGreaterThan(100);
    expect(verdicts.filter((each) => (each.isValid ? !isBeyondSchema(each) : each.issues.length === 0))).toEqual([]);
  });
});
