/** In the form of curl's own configuration, which keeps an address out of the process list. */
export function curlConfiguration(address: string): string {
  return `url = "${address}"\n`;
}
