/** S3: each request is authorised here, and then streamed to moto and back. */
import type { IncomingMessage } from 'node:http';
import type { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { XMLParser } from 'fast-xml-parser';
import { AwsError, unsupported } from '../../cloud/errors.ts';
import { type AccessRequest, type Caller, isFunction } from '../../cloud/iam/iam.ts';
import { element } from '../../cloud/wire/xml.ts';
import { denialOf, isRoleAllowed } from '../permissions.ts';
import type { HttpResponse, Services } from '../services.ts';
import { accessesOf, onBucket, onObject, operationOf, type S3Request } from './operations.ts';
import { verifyPresigned } from './presigned.ts';

interface ObjectIdentifier {
  readonly Key: string;
  readonly VersionId?: string;
}

const XML = { 'content-type': 'application/xml' };
const parser = new XMLParser({ parseTagValue: false, isArray: (name) => name === 'Object' });

export function s3Error({ code, message, status }: AwsError): HttpResponse {
  return { status, headers: XML, body: element('Error', { Code: code, Message: message }) };
}

export async function callS3(lab: Services, caller: Caller, incoming: IncomingMessage): Promise<HttpResponse> {
  const { path, request } = read(incoming);
  const { method, headers, query } = request;
  if (headers['transfer-encoding'] && !headers['x-amz-decoded-content-length']) {
    throw new AwsError('NotImplemented', 'S3 takes no body of unknown length', 501);
  }
  const send = (body: string | Readable): Promise<IncomingMessage> =>
    lab.moto.sendToS3({ method, path: `${path}?${query}`, headers, body });
  if (!caller.roleArn) return relay(await send(incoming));

  const [name, action] = operationOf(request) ?? [];
  if (!name || !action) throw unsupported(`${method} ${path}?${query} of S3 for a role`);
  const hasFault = (fault: 'throttle' | 'lose-answers'): boolean =>
    isFunction(caller) && !!lab.cloud.faults.trigger(fault, { action: name });
  if (name !== 'DeleteObjects') for (const access of accessesOf(action, request)) authorise(lab, caller, access);
  if (hasFault('throttle')) throw new AwsError('SlowDown', 'Please reduce your request rate.', 503);
  if (name === 'DeleteObjects') return deleteObjects(lab, caller, request, await text(incoming));

  const answer = await send(incoming);
  // Only a caller who may list a bucket learns that a key is missing.
  const isHidden = answer.statusCode === 404 && action === 'GetObject';
  if (isHidden && !isRoleAllowed(lab, caller.roleArn, onBucket('ListBucket', request))) {
    answer.destroy();
    throw new AwsError('AccessDenied', 'Access Denied', 403);
  }
  if (!hasFault('lose-answers')) return relay(answer);
  answer.destroy();
  throw new AwsError('InternalError', 'An internal error has occurred.', 500);
}

/** A presigned address carries headers as parameters. S3 takes no notice of a checksum among them. */
function read({ method = '', url = '', headers: sent }: IncomingMessage): { path: string; request: S3Request } {
  const [path = '', search] = url.split(/\?(.*)/);
  const [, bucket = '', ...key] = decodeURIComponent(path).split('/');
  const request = { method, bucket, key: key.join('/'), query: new URLSearchParams(search), headers: { ...sent } };
  if (sent.authorization) return { path, request };
  verifyPresigned(request, path, Date.now());
  for (const [name, value] of [...request.query].filter(([each]) => /^x-amz-/i.test(each))) {
    request.query.delete(name);
    if (!/checksum/i.test(name)) request.headers[name.toLowerCase()] = value;
  }
  return { path, request };
}

function relay(answer: IncomingMessage): HttpResponse {
  const { connection: _connection, ...headers } = answer.headers;
  // S3 suffixes a multipart checksum with the part count, so clients do not verify the whole by it. moto omits it.
  const parts = /-\d+/.exec(headers.etag ?? '')?.[0] ?? '';
  for (const [name, value] of Object.entries(headers)) {
    if (/^x-amz-checksum-(crc|sha)/.test(name) && !value?.includes('-')) headers[name] = value + parts;
  }
  return { status: answer.statusCode ?? 500, headers, body: answer };
}

function authorise(lab: Services, caller: Caller, access: AccessRequest): void {
  const message = denialOf(lab, caller, access);
  if (message) throw new AwsError('AccessDenied', message, 403);
}

/** The call succeeds even if every key is refused: refusals are entries of its answer. */
async function deleteObjects(
  lab: Services,
  caller: Caller,
  { bucket }: S3Request,
  body: string,
): Promise<HttpResponse> {
  const { Object: objects = [], Quiet }: { Object?: ObjectIdentifier[]; Quiet?: string } =
    parser.parse(body).Delete ?? {};
  if (objects.length === 0 || objects.length > 1000) throw new AwsError('MalformedXML', 'Name 1 to 1,000 keys');
  const [allowed, errors]: [string[], string[]] = [[], []];
  for (const object of objects) {
    const Message = denialOf(lab, caller, onObject('DeleteObject', `${bucket}/${object.Key}`, object.VersionId));
    if (Message) errors.push(element('Error', { ...object, Code: 'AccessDenied', Message }));
    else allowed.push(element('Object', object));
  }
  const answer =
    allowed.length > 0
      ? await lab.moto.callS3('POST', `/${bucket}?delete`, `<Delete>${allowed.join('')}</Delete>`)
      : '';
  const entries = answer.match(Quiet === 'true' ? /<Error>.*?<\/Error>/gs : /<(Deleted|Error)>.*?<\/\1>/gs) ?? [];
  return { status: 200, headers: XML, body: `<DeleteResult>${[...entries, ...errors].join('')}</DeleteResult>` };
}
