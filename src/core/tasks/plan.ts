import { randomUUIDv7 } from 'node:crypto'
import { sql } from 'kysely'
import { digestJson } from '../../platform/json/canonical.ts'
import type { JsonObject } from '../../platform/json/value.ts'
import { Refusal } from '../../platform/refusals.ts'
import { requireIdentity } from '../accounts/connected.ts'
import { actorOf, auditIn } from '../audit/record.ts'
import { invalidArguments } from '../catalog/built-in.ts'
import type { Core } from '../core.ts'
import { routeDigestOf } from '../gate/binding.ts'
import { lockHolds } from '../gate/hold.ts'
import { seal, sealJson } from '../gate/invocation.ts'
import type { Access } from '../identity/caller.ts'
import { decide } from '../policy/decide.ts'
import type { Requirement } from '../policy/decision.ts'
import type { Tool } from '../registry/registry.ts'
import { requireOrdinary } from './ask.ts'
import { families, type Planning } from './families.ts'
import { digestOf, longestSeconds, mostActions, type Manifest, type PlannedAction } from './manifest.ts'
import type { FamilyName } from './settings.ts'
import { selectTasks, taskState } from './task.ts'
import { weigh, whyDisabled } from './weigh.ts'

export interface Plan {
  title: string
  family: FamilyName
  actions: JsonObject[]
  expires_in_secs?: number | undefined
}

/** Pins and stores a manifest, and gives its task's id. It has no effect, and asks nobody for anything. */
export async function planTask(core: Core, access: Access, plan: Plan): Promise<string> {
  const { tenant, caller } = access
  const disabled = whyDisabled(tenant, plan.family)
  if (disabled) throw new Refusal('tool_unavailable', disabled)
  const family = families[plan.family]
  const { most = mostActions } = family
  if (plan.actions.length > most)
    throw invalidArguments([`"/actions" must have at most ${most} in the family ${plan.family}`])

  const planning = { core, access, taskId: randomUUIDv7() }
  const actions: PlannedAction[] = []
  let expiresInMs = (plan.expires_in_secs ?? longestSeconds) * 1000
  for (const [index, request] of plan.actions.entries()) {
    try {
      const { tool, calls } = await family.plan(planning, request)
      for (const args of calls) {
        const admitted = await admit(planning, tool, args)
        actions.push(admitted.action)
        expiresInMs = Math.min(expiresInMs, admitted.expiresInMs)
      }
    } catch (error) {
      throw error instanceof Refusal ? naming(index + 1, error) : error
    }
  }

  const manifest: Manifest = {
    format: 1,
    task_id: planning.taskId,
    title: plan.title,
    family: plan.family,
    tenant: tenant.id,
    ...actorOf(caller),
    expires_at: new Date(Date.now() + expiresInMs).toISOString(),
    actions,
  }
  const requirement = await weigh(core, access, manifest)
  if (typeof requirement === 'string')
    throw new Refusal('denied_by_policy', `Nothing was planned. ${requirement}`)
  await store(core, access, manifest, requirement)
  return manifest.task_id
}

function naming(position: number, refusal: Refusal): Refusal {
  const named = new Refusal(refusal.code, '', refusal)
  named.message = `Nothing was planned, because of action ${position}. ${refusal.message}`
  return named
}

/** What the gate asks of any call, asked before anyone has to read the plan. */
async function admit(
  { core, access, taskId }: Planning,
  tool: Tool,
  args: JsonObject,
): Promise<{ action: PlannedAction; expiresInMs: number }> {
  const { tenant, caller } = access
  requireOrdinary(tool)
  const failures = tool.validate(args)
  if (failures.length > 0) {
    const inner = failures.map((failure) => failure.replace('"/', '"/arguments/'))
    throw invalidArguments(inner, { correctable: true })
  }
  const decision = decide(tenant.registry, { tool, args, caller, now: new Date() })
  const { actionClass, rule, reason } = decision
  if (decision.effect === 'deny') {
    await core.audit(tenant.id, {
      kind: 'call.denied',
      ...actorOf(caller),
      tool: tool.id,
      task_id: taskId,
      input_hash: digestJson(args),
      class: actionClass,
      rule,
      reason,
      registry_version: tenant.registry.version,
    })
    throw new Refusal('denied_by_policy', reason)
  }
  return {
    expiresInMs: decision.effect === 'hold' ? decision.terms.expiresInMs : Infinity,
    action: {
      invocation_id: randomUUIDv7(),
      tool: tool.id,
      action_class: actionClass,
      target: tool.targetOf(args),
      rule: rule ?? null,
      route_digest: routeDigestOf(tenant, tool, await requireIdentity(core, access, tool.route)),
      arguments: args,
    },
  }
}

async function store(
  core: Core,
  { tenant }: Access,
  manifest: Manifest,
  requirement: Requirement,
): Promise<void> {
  const { task_id: id, principal, agent, family } = manifest
  const key = { tenant_id: tenant.id, id, principal }
  const digest = digestOf(manifest)
  const size = manifest.actions.length
  await core.db.transaction().execute(async (trx) => {
    await lockHolds(trx, key)
    const { planned } = await selectTasks(trx)
      .clearSelect()
      .select(sql<number>`count(*)::integer`.as('planned'))
      .where((is) => is.and({ 't.tenant_id': tenant.id, 't.principal': principal }))
      .where('t.created_at', '>', sql<Date>`now() - ${longestSeconds} * interval '1 second'`)
      .where(taskState, '=', 'planned')
      .executeTakeFirstOrThrow()
    const limit = core.limits.planned_tasks
    if (planned >= limit)
      throw new Refusal(
        'too_many_tasks',
        `The limit planned_tasks (${limit}) is reached, and nothing was planned.`,
      )
    await trx
      .insertInto('tasks')
      .values({
        ...key,
        agent,
        family,
        digest,
        size,
        title: seal(tenant, key, 'title', manifest.title),
        manifest: sealJson(tenant, key, 'manifest', manifest),
        requirement: JSON.stringify(requirement),
        expires_at: new Date(manifest.expires_at),
      })
      .execute()
    await auditIn(trx, tenant.id, {
      kind: 'task.planned',
      principal,
      agent,
      invocation_id: id,
      action_hash: digest,
      family,
      actions: size,
    })
  })
}
