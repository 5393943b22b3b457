/** A function's refusal of a request, which changed nothing. Its message is for the user. */
export class Refusal extends Error {}
