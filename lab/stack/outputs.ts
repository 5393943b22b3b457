/** A stack's outputs, and the rules of exports and imports between stacks. */
import { orThrow } from '../cloud/errors.ts';
import { type OtherStacks, resolve, type Scope } from './intrinsics.ts';
import type { Output } from './template.ts';

export interface StackOutput {
  readonly OutputKey: string;
  readonly OutputValue: string;
  readonly Description?: string;
  readonly ExportName?: string;
}

interface Linked {
  readonly stack: { readonly name: string };
  readonly outputs: readonly StackOutput[];
  readonly revision?: { readonly imports: ReadonlySet<string> };
}

export function outputsOf(scope: Scope): StackOutput[] {
  const outputs = resolve(scope.template.Outputs ?? {}, scope) as Record<string, Output>;
  return Object.entries(outputs).map(([OutputKey, { Value, Description, Export }]) => ({
    OutputKey,
    OutputValue: String(Value),
    Description,
    ExportName: Export?.Name,
  }));
}

export function outputLookup(stacks: readonly Linked[]): OtherStacks {
  return {
    exported(name) {
      const found = stacks.flatMap(({ outputs }) => outputs).find(({ ExportName }) => ExportName === name);
      return orThrow(found, 'ValidationError', `No export named ${name} found`).OutputValue;
    },
    output(stackName, key) {
      const { outputs = [] } = stacks.find(({ stack }) => stack.name === stackName) ?? {};
      const found = outputs.find(({ OutputKey }) => OutputKey === key);
      return orThrow(found, 'ValidationError', `Stack ${stackName} has no output named ${key}`).OutputValue;
    },
  };
}

/** Why the stack's outputs cannot become `next`, if they cannot. */
export function exportError(own: Linked, next: readonly StackOutput[], all: readonly Linked[]): string | undefined {
  for (const { stack, outputs, revision } of all.filter((other) => other !== own)) {
    for (const { ExportName: name, OutputValue } of own.outputs) {
      if (name === undefined || !revision?.imports.has(name)) continue;
      const value = next.find(({ ExportName }) => ExportName === name)?.OutputValue;
      const verb = value === undefined ? 'delete' : 'update';
      if (value !== OutputValue) return `Cannot ${verb} export ${name} as it is in use by ${stack.name}.`;
    }
    const taken = next.find(({ ExportName }) => ExportName && outputs.some((each) => each.ExportName === ExportName));
    if (taken) return `Export with name ${taken.ExportName} is already exported by stack ${stack.name}.`;
  }
  return undefined;
}
