import { batched } from '../batch.ts'

/** What arrives together shares one script for each tenant, since a script may touch only one slot of a Cluster. */
export function batchedByTenant<Ask, Answer>(
  run: (tenant: string, asks: Ask[]) => Promise<Answer[]>,
): (tenant: string, ask: Ask) => Promise<Answer> {
  const batches = new Map<string, (ask: Ask) => Promise<Answer>>()
  const start = (tenant: string): ((ask: Ask) => Promise<Answer>) => batched((asks) => run(tenant, asks))
  return (tenant, ask) => batches.getOrInsertComputed(tenant, start)(ask)
}
