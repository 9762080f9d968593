import { batched } from '../batch.ts'

/** What arrives together shares one script for each tenant, since a script may touch only one slot of a Cluster. */
export function batchedByTenant<Ask, Answer>(
  run: (tenant: string, asks: Ask[]) => Promise<Answer[]>,
): (tenant: string, ask: Ask) => Promise<Answer> {
  const together = batched<{ tenant: string; ask: Ask }, Answer>(async (entries) => {
    const answers: Answer[] = []
    const tenants = Map.groupBy(entries.entries(), ([, { tenant }]) => tenant)
    await Promise.all(
      Array.from(tenants, async ([tenant, own]) => {
        const asks = own.map(([, { ask }]) => ask)
        const answered = await run(tenant, asks)
        own.forEach(([position], index) => (answers[position] = answered[index] as Answer))
      }),
    )
    return answers
  })
  return (tenant, ask) => together({ tenant, ask })
}
