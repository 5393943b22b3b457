/** A curl config file, which keeps a presigned URL out of the process list. */
export function curlConfiguration(address: string): string {
  return `url = "${address}"\n`;
}
