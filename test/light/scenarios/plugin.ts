/** Stands in for Session Manager's plugin: prints the session's request, and carries a tunnel's port to the lab's API. */
import { request } from 'node:http';
import { createServer } from 'node:net';
import { pipeline } from 'node:stream';

const [api, session, , , , input] = process.argv.slice(2);

if (session === '--version') {
  console.log('1.2.900.0');
} else if (!JSON.parse(input).Parameters) {
  console.log(input);
} else {
  process.on('SIGINT', () => process.exit());
  const port = Number(JSON.parse(input).Parameters.localPortNumber[0]);
  createServer((client) => {
    const proxied = request(process.env.AWS_ENDPOINT_URL, { method: 'CONNECT', path: api });
    proxied.on('connect', (_response, upstream) => pipeline(client, upstream, client, () => {})).end();
  }).listen(port, '127.0.0.1', () => console.log(input));
}
