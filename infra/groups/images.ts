import { CustomResource, Duration } from 'aws-cdk-lib';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import type * as lambda from 'aws-cdk-lib/aws-lambda';
import { Construct } from 'constructs';
import { IMAGE_RESOURCE, type ImageProperties } from '../../shared/api/custom-resources.ts';
import { architectureOf } from '../../shared/spec/architecture.ts';
import type { GroupSpec } from '../../shared/spec/spec.ts';

/** The groups' images. None of them changes unless a setting does. */
export class Images extends Construct {
  readonly #admin: lambda.IFunction;
  readonly #firsts = new Map<string, string>();

  constructor(scope: Construct, id: string, admin: lambda.IFunction) {
    super(scope, id);
    this.#admin = admin;
  }

  idFor({ imageId, ubuntuSerial, instanceTypes }: GroupSpec): string {
    const architecture = architectureOf(instanceTypes[0] ?? '');
    // Kept also while no group uses it, so that taking a setting back returns to the image that it replaced.
    const first = this.#firsts.get(architecture) ?? this.#keepFirst(architecture);
    return imageId ?? (ubuntuSerial ? this.#ubuntu(ubuntuSerial, architecture) : first);
  }

  /** CloudFormation reads `current` at every deploy. The resource takes it for its id once, and an id stays. */
  #keepFirst(architecture: string): string {
    const properties: ImageProperties = { ImageId: this.#ubuntu('current', architecture) };
    const { ref } = new CustomResource(this, architecture, {
      serviceToken: this.#admin.functionArn,
      serviceTimeout: Duration.minutes(5),
      resourceType: IMAGE_RESOURCE,
      properties,
    });
    this.#firsts.set(architecture, ref);
    return ref;
  }

  #ubuntu(serial: string, architecture: string): string {
    const name = `/aws/service/canonical/ubuntu/server/24.04/stable/${serial}/${architecture}/hvm/ebs-gp3/ami-id`;
    return ec2.MachineImage.fromSsmParameter(name).getImage(this).imageId;
  }
}
