import { randomUUIDv7 } from 'node:crypto'
import { digestJson } from '../../platform/json/canonical.ts'
import { endAfter, metaUnder } from '../../platform/telemetry/trace.ts'
import type { Call, Outcome } from '../../upstreams/upstream.ts'
import type { AuditEvent } from '../audit/record.ts'
import { reach } from '../catalog/reach.ts'
import type { Core } from '../core.ts'
import type { Tenant } from '../tenants/tenant.ts'
import type { Access, Caller } from '../identity/caller.ts'
import type { Decision } from '../policy/decision.ts'
import type { Route, Tool } from '../registry/registry.ts'
import { confine, disclose } from './disclose.ts'
import { traceIdOf } from './draft.ts'
import { explain } from './explain.ts'
import { callOf, mayStillSee, noteReach, withheldByAuthority } from './forward.ts'
import type { Channel, Reply, ToolCall } from './reply.ts'
import { standingOf } from './status.ts'
import { startDispatch } from './trace.ts'

/** Forward, commit the audit record, answer. A read has no effect to fence. */
export async function passRead(
  core: Core,
  { tenant, caller }: { tenant: Tenant; caller: Pick<Caller, 'principal' | 'agent'> },
  route: Route,
  call: Call,
  channel: Channel,
  event: AuditEvent,
): Promise<Outcome> {
  core.breakers.enter(tenant.id, route)
  const { upstream, credentials } = await reach(core, tenant, route, caller.principal, caller)
  const { onMessage, signal } = channel
  const span = startDispatch(channel, route)
  const traced = span ? { ...call, meta: metaUnder(span, call.meta) } : call
  const outcome = await endAfter(span, upstream.read(traced, { credentials, onMessage, signal }))
  if (!signal.aborted) noteReach(core, tenant, route, outcome)
  const { state } = standingOf(outcome)
  await core.audit(tenant.id, { principal: caller.principal, agent: caller.agent, ...event, state })
  return outcome
}

export async function readTool(
  core: Core,
  access: Access,
  tool: Tool,
  { arguments: args, next }: ToolCall,
  channel: Channel,
  decision: Decision,
): Promise<Reply> {
  const id = next?.round.invocationId ?? randomUUIDv7()
  const full = tool.disclosure.mode === 'full'
  const followUp = next && { continuation: next.round.continuation, responses: next.responses }
  const call = callOf(access, tool, args, channel, { held: false, followUp })
  const ended = await passRead(
    core,
    access,
    tool.route,
    call,
    full ? channel : { ...channel, onMessage: undefined },
    {
      kind: 'call.passed',
      tool: tool.id,
      invocation_id: id,
      input_hash: digestJson(args.value),
      rule: decision.rule,
      registry_version: access.tenant.registry.version,
      trace_id: traceIdOf(channel),
    },
  )

  const outcome = confine(tool, call.followUps, ended)
  const { state, dispatch } = standingOf(outcome)
  const invocation = { id, state, dispatch }
  const tenant = (full && core.tenants.peek(access.tenant.id)) || (await core.tenants.fresh(access.tenant.id))
  if (!mayStillSee(tenant, access, tool)) return explain(invocation, withheldByAuthority)
  if (full && 'reason' in outcome) {
    return { kind: 'status', invocation, text: `This read failed. ${outcome.reason}`, isError: true }
  }
  return disclose(tool.disclosure, outcome, invocation)
}
