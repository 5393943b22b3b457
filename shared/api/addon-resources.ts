/** The custom resources of add-ons, which the admin function handles. */

export const ADDON_RESOURCE = 'Custom::MusterAddon';
export const ISSUER_RESOURCE = 'Custom::MusterIssuer';

/** A place in an add-on's content whose value only CloudFormation knows. */
export interface Blank {
  /** The path of keys to the value, as JSON. */
  readonly Path: string;
  readonly Value: unknown;
  /** CloudFormation passes every number as a string. */
  readonly IsNumber?: 'true';
}

export interface AddonProperties {
  readonly Name: string;
  /** `AddonOptions`, as JSON. */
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
