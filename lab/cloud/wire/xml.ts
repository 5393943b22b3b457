const ESCAPES: Readonly<Record<string, string>> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '\r': '&#xD;' };

/** Fields that are undefined are left out. The items of a list are elements named `item`. */
export function element(name: string, value: unknown, item = 'member'): string {
  return value === undefined || value === null ? '' : `<${name}>${content(value, item)}</${name}>`;
}

function content(value: unknown, item: string): string {
  if (typeof value !== 'object') return escaped(String(value));
  if (value instanceof Date) return value.toISOString();
  // Written with plain loops for speed: the simulation spends much of its time here.
  let text = '';
  if (Array.isArray(value)) for (const inner of value) text += element(item, inner, item);
  else for (const name in value) text += element(name, value[name as keyof object], item);
  return text;
}

function escaped(text: string): string {
  return /[&<>\r]/.test(text) ? text.replace(/[&<>\r]/g, (character) => ESCAPES[character] ?? '') : text;
}
