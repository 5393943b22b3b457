/** Which operation an S3 request is, and what IAM is asked about it. */
import type { IncomingHttpHeaders } from 'node:http';
import { arn } from '../../cloud/account.ts';
import type { AccessRequest } from '../../cloud/iam/iam.ts';

/** In path style, which every client uses for an endpoint that is an address. */
export interface S3Request {
  readonly method: string;
  readonly bucket: string;
  readonly key: string;
  readonly query: URLSearchParams;
  readonly headers: IncomingHttpHeaders;
}

type Operation = readonly [name: string, action: string];

/** By method, target and subresource. */
const OPERATIONS: Readonly<Record<string, Operation>> = {
  'HEAD bucket': ['HeadBucket', 'ListBucket'],
  'GET bucket': ['ListObjectsV2', 'ListBucket'],
  'GET bucket location': ['GetBucketLocation', 'GetBucketLocation'],
  'GET bucket encryption': ['GetBucketEncryption', 'GetEncryptionConfiguration'],
  'GET bucket versions': ['ListObjectVersions', 'ListBucketVersions'],
  'GET bucket uploads': ['ListMultipartUploads', 'ListBucketMultipartUploads'],
  'POST bucket delete': ['DeleteObjects', 'DeleteObject'],
  'HEAD object': ['HeadObject', 'GetObject'],
  'GET object': ['GetObject', 'GetObject'],
  'PUT object': ['PutObject', 'PutObject'],
  'DELETE object': ['DeleteObject', 'DeleteObject'],
  'GET object tagging': ['GetObjectTagging', 'GetObjectTagging'],
  'PUT object tagging': ['PutObjectTagging', 'PutObjectTagging'],
  'POST object uploads': ['CreateMultipartUpload', 'PutObject'],
  'PUT object uploadId': ['UploadPart', 'PutObject'],
  'POST object uploadId': ['CompleteMultipartUpload', 'PutObject'],
  'GET object uploadId': ['ListParts', 'ListMultipartUploadParts'],
  'DELETE object uploadId': ['AbortMultipartUpload', 'AbortMultipartUpload'],
};

/** Any other parameter names a subresource. */
const ARGUMENT =
  /^(x-|response-|max-)|(^|-)marker$|^(list-type|prefix|delimiter|encoding-type|continuation-token|start-after|fetch-owner|versionId|partNumber)$/i;

export function operationOf({ method, bucket, key, query }: S3Request): Operation | undefined {
  const subresources = [...query.keys()].filter((name) => !ARGUMENT.test(name));
  return bucket ? OPERATIONS[[method, key ? 'object' : 'bucket', ...subresources].join(' ')] : undefined;
}

/** A call that names a version has an action of its own, such as `s3:GetObjectVersion`. */
export function onObject(action: string, path: string, versionId?: string | null): AccessRequest {
  return { action: `s3:${versionId ? action.replace('Object', 'ObjectVersion') : action}`, resource: arn('s3', path) };
}

export function onBucket(action: string, { bucket, query }: S3Request): AccessRequest {
  const context = { 's3:prefix': query.get('prefix') ?? undefined };
  return { action: `s3:${action}`, resource: arn('s3', bucket), context };
}

export function accessesOf(action: string, request: S3Request): AccessRequest[] {
  const { bucket, key, query, headers } = request;
  if (!key) return [onBucket(action, request)];
  const accesses = [onObject(action, `${bucket}/${key}`, query.get('versionId'))];
  if (headers['x-amz-tagging']) accesses.push(onObject('PutObjectTagging', `${bucket}/${key}`));
  if (headers['x-amz-copy-source']) {
    const [source = '', versionId] = String(headers['x-amz-copy-source']).split('?versionId=');
    accesses.push(onObject('GetObject', decodeURIComponent(source).replace(/^\//, ''), versionId));
  }
  return accesses;
}
