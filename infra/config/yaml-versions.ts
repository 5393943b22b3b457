/** Manifests and values are pasted from files for kubectl and Helm, which read YAML 1.1. This file is YAML 1.2. */
import { type Document, isPair, isScalar, type Scalar, visit } from 'yaml';
import type { YamlProblem } from './yaml-aliases.ts';

const PASSED_ON = ['manifest', 'values'];
const OCTAL = /^0[0-7]+$/;
const GROUPED_OR_BINARY = /^[-+]?(\d+(_\d+)+(\.\d+)?|0b[01]+)$/;
const BOOLEAN = /^(yes|no|on|off|Yes|No|On|Off|YES|NO|ON|OFF)$/;

/** The values that the two read differently. Either guess could be silently wrong. */
export function yamlVersionProblems(document: Document): YamlProblem[] {
  const flaws: YamlProblem[] = [];
  visit(document, {
    Scalar(place, scalar, ancestors) {
      const message = place !== 'key' && ambiguityOf(scalar);
      // A group or an add-on may itself be named so.
      const keys = ancestors.filter(isPair).map(({ key }) => (isScalar(key) ? String(key.value) : ''));
      const inner = keys.slice(keys[0] === 'networkChart' ? 1 : 2);
      if (message && inner.some((key) => PASSED_ON.includes(key)))
        flaws.push({ offset: scalar.range?.[0] ?? 0, message });
    },
  });
  return flaws;
}

function ambiguityOf({ type, tag, source = '' }: Scalar): string | undefined {
  if (type !== 'PLAIN' || tag) return undefined;
  if (BOOLEAN.test(source))
    return `${source} is text here, but not to kubectl or Helm; write true or false, or put it in quotes`;
  if (GROUPED_OR_BINARY.test(source))
    return `${source} is text here, but a number to kubectl and Helm; write it in plain digits, or put it in quotes`;
  if (!OCTAL.test(source) || Number(source) < 8) return undefined;
  return `${source} is decimal here, but octal to kubectl and Helm; write 0o${source.slice(1)}, or put it in quotes if it is text`;
}
