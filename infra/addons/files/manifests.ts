/** The objects of `manifestFile`. */
import { hash } from 'node:crypto';
import { basename, join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { Manifest } from '../../../shared/clients/kubernetes/types.ts';
import { isMapping } from '../../../shared/core/documents.ts';
import { objectHeader } from '../../../shared/spec/schema/addons.ts';
import { withoutLists } from '../../../shared/spec/schema/lists.ts';
import { describeProblem, problemsOfIssues } from '../../../shared/spec/validation/problems.ts';
import { objectKey, referenceTo } from '../../../shared/store/addon-objects.ts';
import { isFolder, readFile, readFolder } from './folder.ts';
import { parseYaml } from './yaml.ts';

/** Files that hold the input of another tool, and not objects. */
const OTHER_INPUT: readonly (readonly [RegExp, string])[] = [
  [/^kustomization\.ya?ml$/i, 'is for Kustomize; save the output of "kubectl kustomize" in a file, and name that'],
  [/^Chart\.yaml$/, "is a chart's; name its folder in a Helm chart's chartPath"],
];

/** By the hash of a file, since the reader of `cluster.yaml` and then the construct both need its objects. */
const parsed = new Map<string, Manifest[]>();

export function readManifests(path: string): Manifest[] {
  const files = filesAt(path);
  for (const [file] of files) {
    const [, problem] = OTHER_INPUT.find(([pattern]) => pattern.test(basename(file))) ?? [];
    if (problem) throw new Error(`${file} ${problem}`);
  }
  const objects = new Map<string, readonly [file: string, Manifest]>();
  for (const [file, bytes] of files) {
    for (const object of objectsIn(bytes, file)) {
      const key = objectKey(referenceTo(object));
      const [earlierFile, earlier = object] = objects.get(key) ?? [];
      if (!isDeepStrictEqual(earlier, object))
        throw new Error(`${file} has ${key}, which ${earlierFile} has with other content; keep one`);
      objects.set(key, [file, object]);
    }
  }
  if (objects.size === 0) throw new Error(`${path} holds no object; name a file or folder of .yaml, .yml or .json`);
  return [...objects.values()].map(([, object]) => object);
}

function filesAt(path: string): [string, Buffer][] {
  if (!isFolder(path)) return [[path, readFile(path)]];
  const isWanted = (file: string, isInner: boolean): boolean =>
    !basename(file).startsWith('.') && (isInner || /\.(ya?ml|json)$/i.test(file));
  return [...readFolder(path, isWanted)].map(([file, bytes]) => [join(path, file), bytes]);
}

function objectsIn(bytes: Buffer, file: string): Manifest[] {
  const key = hash('sha256', bytes);
  const objects = parsed.get(key) ?? withoutLists(parseYaml(bytes, file)).map((each, at) => checked(each, at, file));
  parsed.set(key, objects);
  return objects;
}

function checked(object: unknown, index: number, file: string): Manifest {
  // A template that was given no namespace leaves an empty one.
  if (isMapping(object) && isMapping(object.metadata) && !object.metadata.namespace)
    Reflect.deleteProperty(object.metadata, 'namespace');
  const [problem] = problemsOfIssues(objectHeader.safeParse(object, { reportInput: true }).error?.issues ?? []);
  if (!problem) return object as Manifest;
  const what = problem.path.length > 0 ? describeProblem(problem) : 'it is not a mapping';
  throw new Error(`${file} has a mistake in its object number ${index + 1}: ${what}`);
}
