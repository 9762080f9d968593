import { setTimeout as sleep } from 'node:timers/promises'
import { recordOf } from '../audit/record.ts'
import type { Core } from '../core.ts'
import { is, keyOf } from './invocation.ts'
import type { Settled, Settlement } from './ledger.ts'
import { aboutOf, type Standing, type Subject } from './status.ts'

const retryAfterMs = [100, 400, 1_000, 2_000]

interface Extras {
  delivered: boolean
  kept?: Buffer | undefined
  resultDigest?: string | undefined
}

/**
 * Commits how an attempt ended, with its audit record. Resolves to nothing if a worker had already given it up as
 * unknown. Unlike the send, this is safe to repeat, so it rides out a short outage.
 */
export async function settle(
  core: Core,
  subject: Subject,
  { attempt, round }: { attempt: string; round: number },
  { state, reason, ...ending }: Standing,
  { delivered, kept, resultDigest }: Extras,
): Promise<Settled | undefined> {
  const dispatch = round > 1 && ending.dispatch === 'not_attempted' ? 'attempted' : ending.dispatch
  const settlement: Settlement = {
    fields: {
      attempt,
      state,
      dispatch,
      reason: reason ?? undefined,
      result_digest: resultDigest,
      delivered,
      ...keyOf(subject),
    },
    kept,
    record: recordOf({
      kind: `invocation.${state}`,
      ...aboutOf(subject),
      round,
      dispatch,
      reason: reason ?? undefined,
      result_digest: resultDigest,
    }),
  }
  for (let tries = 0; ; tries++) {
    try {
      const settled = await core.ledger.settle(settlement)
      if (settled) core.metrics.outcomes.add(1, { state: settled.settled_state })
      return settled ?? (tries > 0 ? await settledEarlier(core, settlement) : undefined)
    } catch (error) {
      if (tries === retryAfterMs.length) throw error
      await sleep(retryAfterMs[tries])
    }
  }
}

/** An earlier try may have committed with its reply lost. Version 0 has the authority checked afresh. */
async function settledEarlier(core: Core, { fields }: Settlement): Promise<Settled | undefined> {
  const row = await core.db
    .selectFrom('invocations')
    .select(['state', 'withheld'])
    .where(is(fields))
    .where('attempt', '=', fields.attempt)
    .where('state', '=', fields.state)
    .executeTakeFirst()
  return row && { settled_state: row.state, is_withheld: row.withheld, authority: 0 }
}
