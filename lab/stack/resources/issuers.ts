/** CloudFront in front of a private bucket, and IAM's record of an OIDC issuer. */
import { randomBytes } from 'node:crypto';
import { z } from 'zod';
import { ACCOUNT, arn, REGION } from '../../cloud/account.ts';
import { isServiceAllowed } from '../../services/permissions.ts';
import type { Page, Services } from '../../services/services.ts';
import { type ResourceTypes, resourceType } from '../resource-type.ts';

const accessControl = z.strictObject({
  Name: z.string().max(64),
  OriginAccessControlOriginType: z.literal('s3'),
  SigningBehavior: z.literal('always'),
  SigningProtocol: z.literal('sigv4'),
});

/** The lab's edge caches nothing and speaks plain HTTP, so the behaviour and the protocols are ignored. */
const distribution = z.strictObject({
  Enabled: z.literal(true),
  Origins: z.tuple([
    z.strictObject({
      Id: z.string(),
      DomainName: z.string().endsWith(`.s3.${REGION}.amazonaws.com`),
      OriginAccessControlId: z.string().optional(),
      S3OriginConfig: z.strictObject({ OriginAccessIdentity: z.literal('') }),
    }),
  ]),
  DefaultCacheBehavior: z.object({ TargetOriginId: z.string() }),
  Comment: z.string().max(128).optional(),
  HttpVersion: z.string().optional(),
  IPV6Enabled: z.boolean().optional(),
});

/** What IAM's guide requires of an issuer's discovery document. */
const discovery = z.object({
  issuer: z.string(),
  jwks_uri: z.url({ protocol: /^https$/ }),
  claims_supported: z.array(z.string()),
  response_types_supported: z.array(z.string()).refine((types) => types.includes('id_token')),
  subject_types_supported: z.array(z.string()).refine((types) => types.includes('public')),
  id_token_signing_alg_values_supported: z.array(z.string()).min(1),
});

const DENIED: Page = { status: 403, body: 'AccessDenied' };

export function issuerTypes(services: Services): ResourceTypes {
  const { moto, websites } = services;
  const providers = new Set<string>();
  const newId = (): string => `E${randomBytes(7).toString('hex').slice(1).toUpperCase()}`;
  const hostOf = (id: string): string => `d${id.slice(1).toLowerCase()}.cloudfront.net`;

  function serve(id: string, config: unknown): void {
    const [{ DomainName, OriginAccessControlId }] = distribution.parse(config).Origins;
    const bucket = DomainName.replace(/\.s3\..*/, '');
    const context = { 'aws:SourceArn': `arn:aws:cloudfront::${ACCOUNT}:distribution/${id}` };
    websites.set(hostOf(id), async (path) => {
      const access = { action: 's3:GetObject', resource: arn('s3', bucket + path), context };
      // Without an access control CloudFront calls anonymously, which no bucket of the lab serves.
      if (!OriginAccessControlId || !isServiceAllowed(services, 'cloudfront.amazonaws.com', access)) return DENIED;
      // CloudFront may not list the bucket, so a missing object looks like a denial.
      return moto.callS3('GET', `/${bucket}${path}`).then(
        (body) => ({ status: 200, body }),
        () => DENIED,
      );
    });
  }

  async function read(address: string): Promise<unknown> {
    const { host, pathname } = new URL(address);
    const page = await websites.get(host)?.(pathname);
    if (page?.status !== 200) throw new Error(`OpenIdIdpCommunicationError: could not read ${address}`);
    return JSON.parse(page.body);
  }

  return {
    'AWS::CloudFront::OriginAccessControl': resourceType<{ OriginAccessControlConfig: unknown }>({
      properties: ['OriginAccessControlConfig'],
      create({ OriginAccessControlConfig }) {
        accessControl.parse(OriginAccessControlConfig);
        const Id = newId();
        return { id: Id, attributes: { Id } };
      },
      update: (physical) => physical,
      delete: () => undefined,
    }),
    'AWS::CloudFront::Distribution': resourceType<{ DistributionConfig: unknown }>({
      properties: ['DistributionConfig', 'Tags'],
      create({ DistributionConfig }) {
        const id = newId();
        serve(id, DistributionConfig);
        return { id, attributes: { Id: id, DomainName: hostOf(id) } };
      },
      update(physical, { DistributionConfig }) {
        serve(physical.id, DistributionConfig);
        return physical;
      },
      delete: ({ id }) => websites.delete(hostOf(id)),
    }),
    'AWS::IAM::OIDCProvider': resourceType<{ Url: string }>({
      // The lab's STS takes no web identity, so the audiences are ignored.
      properties: ['Url', 'ClientIdList', 'Tags'],
      replacedBy: ['Url'],
      async create({ Url }) {
        const Arn = arn('iam', `oidc-provider/${Url.replace('https://', '')}`);
        if (providers.has(Arn)) throw new Error(`EntityAlreadyExists: there is a provider for ${Url}`);
        // Given no thumbprint, IAM goes to the host of the keys for one.
        const { issuer, jwks_uri } = discovery.parse(await read(`${Url}/.well-known/openid-configuration`));
        if (issuer !== Url) throw new Error(`InvalidInput: the document at ${Url} names the issuer ${issuer}`);
        await read(jwks_uri);
        providers.add(Arn);
        return { id: Arn, attributes: { Arn } };
      },
      update: (physical) => physical,
      delete: ({ id }) => providers.delete(id),
    }),
  };
}
