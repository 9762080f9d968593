import { randomUUID } from 'node:crypto'
import type { InvocationKey } from '../../platform/postgres/invocation-tables.ts'
import { Refusal } from '../../platform/refusals.ts'
import { step, type Traced } from '../../platform/telemetry/trace.ts'
import type { Claim } from '../../upstreams/upstream.ts'
import { recordOf } from '../audit/record.ts'
import type { Core } from '../core.ts'
import { requireRecovered } from '../tenants/recovered.ts'
import type { Tenant } from '../tenants/tenant.ts'
import type { Draft } from './draft.ts'
import { keyOf, type Invocation } from './invocation.ts'
import type { ClaimAnswer, ClaimRequest } from './ledger.ts'
import { settle } from './settle.ts'
import { aboutOf, type Subject } from './status.ts'

/** A process that was paused past this must not send what a worker may have given up on. */
export const sendWithinMs = 10_000
const recordWithinMs = 5_000

export interface Claimed extends Claim, InvocationKey {
  attempt: string
  round: number
}

/** Why there is no claim. `busy`: another attempt has consumed it, and may be claiming it right now. */
export interface Objection {
  kind: 'objection'
  verdict: Exclude<ClaimAnswer['verdict'], 'claimed'> | 'busy'
  twinId?: string | null
}

/** The next round of a stored invocation, or the first of one that is stored by this claim. */
export type Claimable = { stored: Invocation; draft?: undefined } | { draft: Draft; stored?: undefined }

export function subjectOf({ stored, draft }: Claimable): Subject {
  return stored ?? draft.row
}

/** Consume in Redis decides the race cheaply; the claim in Postgres is the fence that holds when Redis forgets. */
export async function claimOnce(
  core: Core,
  tenant: Tenant,
  claimable: Claimable,
  { timeoutMs, executor, span }: { timeoutMs: number; executor?: string; span?: Traced },
): Promise<Claimed | Objection> {
  requireRecovered(tenant)
  const subject = subjectOf(claimable)
  const round = (claimable.stored?.round ?? 0) + 1
  const attempt = randomUUID()
  const grant = claimable.stored?.grant_id
  const leases = [`${subject.id} ${round} ${subject.principal}`, ...(grant ? [`${grant} ${round}`] : [])]
  const consumed = await step(span, 'consume', () =>
    core.coordination.leases.take(tenant.id, leases, attempt),
  )
  if (!consumed) return { kind: 'objection', verdict: 'busy' }

  const claim = { attempt, round, sendBy: performance.now() + sendWithinMs, ...keyOf(subject) } as Claimed
  const fields = {
    round,
    attempt,
    authority_version: tenant.authorityVersion,
    outcome_due_ms: sendWithinMs + timeoutMs + recordWithinMs,
    ...keyOf(subject),
  }
  const record = recordOf({
    kind: 'invocation.claimed',
    ...aboutOf(subject),
    round,
    executor,
    grant_id: grant ?? undefined,
    rule: subject.rule ?? undefined,
    registry_version: tenant.registry.version,
  })
  const request = claimable.draft ? storing(claimable.draft, { fields, record }) : { fields, record }
  const answer = await step(span, 'claim', () => core.ledger.claim(request)).catch((cause: unknown) =>
    abandon(core, subject, claim, cause),
  )
  if (answer?.verdict === 'claimed') return claim

  await core.coordination.leases.release(tenant.id, leases, attempt)
  return { kind: 'objection', verdict: answer?.verdict ?? 'lost', twinId: answer?.twin_id }
}

function storing({ row, mindTwins }: Draft, { fields, record }: ClaimRequest): ClaimRequest {
  const { particulars, arguments: args, ...columns } = row
  return {
    fields: Object.assign(fields, columns, { mind_twins: mindTwins }),
    record,
    particulars,
    arguments: args,
  }
}

/** The claim may have committed with its reply lost. Nothing is sent; if it did commit, the record should say so. */
function abandon(core: Core, subject: Subject, claim: Claimed, cause: unknown): never {
  const reason = 'The claim could not be confirmed.'
  const ending = { state: 'rejected', dispatch: 'not_attempted', reason } as const
  void core.dispatches.track(settle(core, subject, claim, ending, { delivered: true })).catch(() => {})
  throw new Refusal('unavailable', `${reason} Nothing was sent.`, { cause })
}
