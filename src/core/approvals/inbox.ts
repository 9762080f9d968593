import { sql } from 'kysely'
import type { InvocationState } from '../../platform/postgres/invocation-tables.ts'
import { prepared } from '../../platform/postgres/prepared.ts'
import { Refusal } from '../../platform/refusals.ts'
import type { Core } from '../core.ts'
import { findingsOf } from '../evidence/findings.ts'
import { principalInView } from '../gate/find.ts'
import { argumentsOf, isUuid, particularsOf, selectInvocations, type Invocation } from '../gate/invocation.ts'
import { isWaiting, metaOf } from '../gate/status.ts'
import type { Access } from '../identity/caller.ts'
import { describeEndpoint } from '../registry/endpoint.ts'
import type { Route } from '../registry/registry.ts'
import { harmReportOf } from '../trust/events.ts'
import { profileOf } from '../trust/profiles.ts'
import { loadApproval, whyNotReviewer, type Approval } from './approval.ts'
import type { InvocationDetail, InvocationSummary } from './shapes.ts'

export interface InboxQuery {
  state?: InvocationState | undefined
  tool?: string | undefined
  principal?: string | undefined
  /** Leaves out those of which a finding says whether they took effect. */
  awaitingFinding?: boolean
  oldestFirst?: boolean
  /** The `positionOf` the last item of the page before. */
  after: string | undefined
  limit: number
}

type Terms = Pick<Approval, 'requirement' | 'requester'>

export function positionOf({ id, principal }: InvocationSummary): string {
  return `${id} ${principal}`
}

/** Newest first, unless asked otherwise. */
export async function listInvocations(
  core: Core,
  access: Access,
  query: InboxQuery,
): Promise<InvocationSummary[]> {
  const tenantId = access.tenant.id
  const { state, tool, after, oldestFirst } = query
  let select = selectInvocations(core.db)
    .select(
      sql<
        Terms['requirement'] | null
      >`(select requirement from approvals a where (a.tenant_id, a.id) = (${tenantId}, approval_id))`.as(
        'requirement',
      ),
    )
    .where((is) => is.and({ tenant_id: tenantId, state, tool, principal: principalInView(access, query) }))
    // The condition of the indexes by tool and by principal.
    .where(sql<boolean>`created_at > '-infinity'`)
    .orderBy(oldestFirst ? sql`created_at, id` : sql`created_at desc, id desc`)
    .limit(query.limit)
  if (state && isWaiting(state)) select = select.where('expires_at', '>', sql<Date>`now()`)
  if (query.awaitingFinding) {
    select = select.where(
      sql<boolean>`not exists (select from findings f where f.finding <> 'ambiguous'
        and (f.tenant_id, f.id, f.principal) = (${tenantId}, invocations.id, invocations.principal))`,
    )
  }
  if (after !== undefined) {
    const [id, principal] = [after.slice(0, 36), after.slice(37)]
    if (!isUuid(id)) throw new Refusal('invalid_request', 'The cursor is not one that this list gave out.')
    select = select.where(
      sql<boolean>`(created_at, id) ${oldestFirst ? sql`>` : sql`<`} (select created_at, id from invocations where (tenant_id, id, principal) = (${tenantId}, ${id}::uuid, ${principal}))`,
    )
  }
  return (await select.execute()).map(({ requirement, ...invocation }) =>
    summaryOf(access, invocation, requirement ? { requirement, requester: invocation.principal } : undefined),
  )
}

/** All that a reviewer needs in order to decide, and an auditor to follow up. */
export async function describeInvocation(
  core: Core,
  access: Access,
  invocation: Invocation,
): Promise<InvocationDetail> {
  const { tenant } = access
  const [approval, identical, trust, findings, harm] = await Promise.all([
    loadApproval(core.db, tenant, invocation),
    latestIdentical(core, invocation),
    profileOf(core.db, tenant.id, invocation),
    invocation.claimed_at ? findingsOf(core.db, tenant, invocation) : [],
    harmReportOf(core.db, tenant, invocation),
  ])
  const inFull = maySeeArguments(access, invocation, approval)
  const route = tenant.registry.tools.get(invocation.tool)?.route
  return {
    ...summaryOf(access, invocation, approval),
    arguments: inFull ? (await argumentsOf(core.db, tenant, invocation)).value : null,
    endpoint: route ? endpointOf(route) : null,
    request: (inFull && particularsOf(tenant, invocation).request) || null,
    registry_version: invocation.registry_version,
    trace_id: invocation.trace_id,
    grant_id: invocation.grant_id,
    approval: approval
      ? {
          requirement: approval.requirement,
          decisions: approval.decisions.map(({ reviewer, verdict, reason, decided_at }) => ({
            reviewer,
            verdict,
            reason: reason ?? null,
            decided_at: decided_at.toISOString(),
          })),
        }
      : null,
    identical,
    trust,
    findings,
    harm,
  }
}

function summaryOf(access: Access, invocation: Invocation, terms: Terms | undefined): InvocationSummary {
  const { tenant, caller } = access
  const { action_hash, principal, agent, tool, action_class, rule } = invocation
  return {
    ...metaOf(tenant, invocation, invocation),
    action_hash,
    principal,
    agent,
    tool,
    action_class,
    target: maySeeArguments(access, invocation, terms)
      ? particularsOf(tenant, invocation).binding.target
      : null,
    task_id: taskIdOf(access, invocation),
    rule,
    reason: invocation.reason || null,
    created_at: invocation.created_at.toISOString(),
    finished_at: invocation.finished_at?.toISOString() ?? null,
    can_approve: invocation.state === 'held' && !!terms && !whyNotReviewer(tenant, caller, terms, 'approved'),
    needs_passkey: terms?.requirement.passkey ?? false,
  }
}

function taskIdOf({ tenant }: Access, invocation: Invocation): string | null {
  if (invocation.dispatcher !== 'task' && invocation.dispatcher !== 'action') return null
  return particularsOf(tenant, invocation).task?.binding.nonce ?? null
}

export function maySeeArguments(
  { tenant, caller }: Access,
  invocation: Pick<Invocation, 'principal'>,
  terms: Terms | undefined,
): boolean {
  if (caller.roles.includes('admin') || caller.principal === invocation.principal) return true
  return terms ? !whyNotReviewer(tenant, caller, terms, 'denied') : caller.roles.includes('reviewer')
}

async function latestIdentical(core: Core, invocation: Invocation): Promise<InvocationDetail['identical']> {
  const row = await core.db
    .selectFrom('invocations')
    .select(['id', 'principal', 'state', 'claimed_at'])
    .where((is) => is.and({ tenant_id: invocation.tenant_id, action: invocation.action }))
    .where('claimed_at', '>', sql<Date>`now() - interval '7 days'`)
    .where('dispatch', '<>', 'not_attempted')
    .where('action_hash', '<>', invocation.action_hash)
    .orderBy('claimed_at', 'desc')
    .limit(1)
    .modifyEnd(prepared)
    .executeTakeFirst()
  return row?.claimed_at ? { ...row, claimed_at: row.claimed_at.toISOString() } : null
}

/** Without its query, where some servers take a key. */
function endpointOf({ endpoint }: Route): string {
  return endpoint.kind === 'http' ? endpoint.url.replace(/\?.*/s, '') : describeEndpoint({ endpoint })
}
