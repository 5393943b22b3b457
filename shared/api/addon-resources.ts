/** The custom resources of add-ons, which the admin function answers. */

export const ADDON_RESOURCE = 'Custom::MusterAddon';
export const ISSUER_RESOURCE = 'Custom::MusterIssuer';

/** A place in an add-on's content whose value only CloudFormation knows. */
export interface Blank {
  /** The keys that lead to it, as JSON. */
  readonly Path: string;
  readonly Value: unknown;
  /** CloudFormation hands every number over as text. */
  readonly IsNumber?: 'true';
}

export interface AddonProperties {
  readonly Name: string;
  /** `AddonTerms`, as JSON. */
  readonly Terms: string;
  /** `AddonContent`, packed. */
  readonly Content: string;
  readonly Blanks?: readonly Blank[];
}

export interface IssuerProperties {
  readonly Issuer: string;
  readonly Bucket: string;
}

export const ISSUER_PATHS = { discovery: '.well-known/openid-configuration', keys: 'openid/v1/jwks' } as const;
