/** A place in a JSON document whose value only CloudFormation knows. */
export interface Blank {
  /** The path of keys to the value, as JSON. */
  readonly Path: string;
  readonly Value: unknown;
  /** CloudFormation passes every number as a string. */
  readonly IsNumber?: 'true';
}

export function fillBlank(document: object, { Path, Value, IsNumber }: Blank): void {
  const keys: string[] = JSON.parse(Path);
  const parent = keys.slice(0, -1).reduce((outer, key) => Reflect.get(outer, key), document);
  Reflect.set(parent, keys.at(-1) ?? '', IsNumber ? Number(Value) : Value);
}
