/** As much of S3 as one snapshot meets, on loopback and in files, so that it can take gigabytes. */
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createReadStream, createWriteStream, statSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { recordAction } from '../../../lab/cloud/iam/used-actions.ts';

const KEYS_PER_PAGE = 2;

export async function loopbackS3(folder) {
  /** Each is a list of files, by key and by upload id. */
  const objects = new Map();
  const uploads = new Map();
  const sizeOf = (key) => objects.get(key).reduce((sum, file) => sum + statSync(file).size, 0);

  async function receive(request) {
    const file = join(folder, randomUUID());
    await pipeline(request, createWriteStream(file));
    return file;
  }

  function page(query) {
    const from = Number(query.get('continuation-token'));
    const keys = [...objects.keys()].filter((key) => key.startsWith(query.get('prefix'))).sort();
    const to = from + KEYS_PER_PAGE;
    const items = keys
      .slice(from, to)
      .map((key) => `<Contents><Key>${key}</Key><Size>${sizeOf(key)}</Size></Contents>`);
    const next = to < keys.length ? `<NextContinuationToken>${to}</NextContinuationToken>` : '';
    return `<ListBucketResult>${items.join('')}${next}</ListBucketResult>`;
  }

  async function* read(key) {
    for (const file of objects.get(key)) yield* createReadStream(file);
  }

  async function serve(request, response) {
    const { pathname, searchParams: query } = new URL(request.url, 'http://s3');
    const key = decodeURIComponent(pathname).split('/').slice(2).join('/');
    const id = query.get('uploadId');
    response.setHeader('etag', '"etag"');
    switch (`${request.method}${id ? ' upload' : ''}`) {
      case 'GET':
        if (!key) return response.end(page(query));
        if (!objects.has(key)) return response.writeHead(404).end('<Error><Code>NoSuchKey</Code></Error>');
        return pipeline(read(key), response.writeHead(200, { 'content-length': sizeOf(key) }));
      case 'HEAD':
        return response.writeHead(200, { 'content-length': sizeOf(key) }).end();
      case 'POST': {
        const newId = randomUUID();
        uploads.set(newId, []);
        return response.end(`<Result><UploadId>${newId}</UploadId></Result>`);
      }
      case 'PUT upload':
        uploads.get(id)[query.get('partNumber') - 1] = await receive(request);
        break;
      case 'POST upload':
        objects.set(key, uploads.get(id));
        uploads.delete(id);
        return response.end('<CompleteMultipartUploadResult></CompleteMultipartUploadResult>');
      case 'DELETE upload':
        recordAction('backup', 's3:AbortMultipartUpload');
        uploads.delete(id);
        break;
      case 'PUT':
        objects.set(key, [await receive(request)]);
        break;
      case 'DELETE':
        objects.delete(key);
    }
    response.end();
  }

  const server = createServer((request, response) => serve(request, response).catch(() => response.destroy()));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const close = () => server.close().closeAllConnections();
  return { endpoint: `http://127.0.0.1:${server.address().port}`, objects, uploads, read, close };
}
