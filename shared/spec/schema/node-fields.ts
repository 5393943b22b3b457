/** The kinds of value that are handed on to kubeadm, the kubelet and containerd. */
import { z } from 'zod';
import type { Document } from '../../core/documents.ts';
import { isMapping } from '../../core/documents.ts';
import { CRI_PLUGIN } from '../defaults.ts';
import { document, matching } from './fields.ts';
import { KUBELET_FIELDS, type Reserved } from './reserved.ts';

export function refuse(context: z.RefinementCtx, path: PropertyKey[], input: unknown, message?: string): void {
  if (message) context.addIssue({ code: 'custom', path, input, message });
}

/** A refinement that refuses the reserved keys of a mapping. */
export function without(reserved: Reserved): (mapping: Document, context: z.RefinementCtx) => void {
  return (mapping, context) => {
    for (const [key, value] of Object.entries(mapping)) refuse(context, [key], value, reserved(key, value));
  };
}

function valueAt(value: unknown, ...path: readonly string[]): unknown {
  return path.reduce((inner, key) => (isMapping(inner) ? inner[key] : undefined), value);
}

export const line = matching(/^\P{Cc}*$/u, 'write one line of text');

export function argumentsOf(reserved: Reserved, text: z.ZodString = line) {
  const name = matching(/^[a-z0-9][a-z0-9-]*$/, 'write the name of an argument, without the leading dashes');
  const value = z.union([z.string(), z.number(), z.boolean(), z.array(z.string()), z.null()], {
    error: 'use text, a number, true, false, or a list of texts to repeat the argument',
  });
  return z
    .record(name, value, 'write a mapping of names to values')
    .superRefine(without(reserved))
    .superRefine(without((_name, given) => text.safeParse(String(given)).error?.issues[0]?.message));
}

export type Arguments = z.output<ReturnType<typeof argumentsOf>>;

export const kubeletFields = document.superRefine(without(KUBELET_FIELDS));

export const containerdFields = document.superRefine((config, context) => {
  const check = (message: string, ...path: string[]): void => {
    const value = valueAt(config, ...path);
    if (value !== undefined) refuse(context, path, isMapping(value) ? Object.keys(value) : value, message);
  };
  const cri = ['plugins', CRI_PLUGIN];
  check('Muster writes version 2, which containerd 1.7 and 2 both read: remove it', 'version');
  check('kubeadm and the kubelet use the default socket: remove it', 'grpc', 'address');
  check('use registryMirrors; a password must not be in a template', ...cri, 'registry');
  check('it follows kubelet.cgroupDriver', ...cri, 'containerd', 'runtimes', 'runc', 'options', 'SystemdCgroup');
  for (const plugin of ['io.containerd.cri.v1.runtime', 'io.containerd.cri.v1.images']) {
    check(`the file is of version 2, where these settings are under ${CRI_PLUGIN}`, 'plugins', plugin);
  }
  if (/\bcri\b/.test(String(config.disabled_plugins))) check('the kubelet needs the CRI plugin', 'disabled_plugins');
});

const pointer = matching(/^(\/|$)/, 'write a JSON pointer like /spec/priority');
const operation = z.strictObject({
  op: z.enum(['add', 'remove', 'replace', 'test'], 'use add, remove, replace or test'),
  path: pointer,
  value: z.json().optional(),
});
const patch = z.union([document, z.array(operation)], {
  error: 'write a strategic merge patch as a mapping, or a JSON patch as a list of { op, path, value }',
});

export const kubeletPatch = patch.superRefine((given, context) => {
  if (!Array.isArray(given)) return without(KUBELET_FIELDS)(given, context);
  for (const [index, { path, value }] of given.entries()) {
    refuse(context, [index, 'path'], path, KUBELET_FIELDS(path.split('/')[1] ?? '', value));
  }
});

const COMMAND = "use the component's extraArgs, which Muster can check";
const POD_FIELDS = ['metadata.name', 'metadata.namespace', 'spec.hostNetwork'];
const POD = "kubeadm and Muster find the component by its pod's name and the machine's address: remove it";

export function podPatch(container: string) {
  return patch.superRefine((given, context) => {
    if (Array.isArray(given)) {
      for (const [index, { path }] of given.entries()) {
        const isCommand = /^(\/spec(\/containers(\/0(\/(command|args)(\/.*)?)?)?)?)?$/.test(path);
        const isPod = /^\/(metadata(\/name(space)?)?|spec\/hostNetwork)$/.test(path);
        refuse(context, [index, 'path'], path, isCommand ? COMMAND : isPod ? POD : undefined);
      }
      return;
    }
    for (const path of POD_FIELDS.map((field) => field.split('.'))) {
      if (valueAt(given, ...path) !== undefined) refuse(context, path, valueAt(given, ...path), POD);
    }
    for (const [index, each] of [valueAt(given, 'spec', 'containers')].flat().entries()) {
      for (const key of valueAt(each, 'name') === container ? ['command', 'args'] : []) {
        if (valueAt(each, key) !== undefined)
          refuse(context, ['spec', 'containers', index, key], valueAt(each, key), COMMAND);
      }
    }
  });
}
