/** What a key or a value, at any depth, must not hold. */
import { isMapping } from '../../core/documents.ts';
import type { Problem } from './problems.ts';

type Path = Problem['path'];

const NOT_IN_YAML = /(?![\t\r\n])[\p{Cc}\p{Cs}\ufeff\ufffe\uffff]/u;
/** CDK's placeholders for a text, a list and a number. */
const TOKEN = /[$#]\{Token\[|-1\.\d{10,16}e\+289/;

export function controlCharactersIn(value: unknown, path: Path): Problem[] {
  const message = 'holds a control character, which kubeadm cannot write; remove it';
  return placesOf(NOT_IN_YAML, value, path).map((place) => ({ path: place, message }));
}

export function tokensIn(value: unknown, path: Path): Problem[] {
  const message = 'holds a value that only a deploy can tell, or text that CDK takes for such a token; write it out';
  return placesOf(TOKEN, value, path).map((place) => ({ path: place, message }));
}

function placesOf(pattern: RegExp, value: unknown, path: Path): Path[] {
  if (Array.isArray(value)) return value.flatMap((each, index) => placesOf(pattern, each, [...path, index]));
  if (!isMapping(value)) return pattern.test(String(value)) ? [path] : [];
  return Object.entries(value).flatMap(([key, each]) =>
    [key, each].flatMap((part) => placesOf(pattern, part, [...path, key])),
  );
}
