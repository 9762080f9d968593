import { randomUUIDv7 } from 'node:crypto'
import { digest, digestJson } from '../../platform/json/canonical.ts'
import type { InvocationKey } from '../../platform/postgres/invocation-tables.ts'
import type { Access } from '../identity/caller.ts'
import type { ActionClass } from '../policy/classes.ts'
import { bind, type Binding } from './binding.ts'
import { seal, sealJson, type Invocation, type Particulars } from './invocation.ts'
import type { Channel, ToolCall } from './reply.ts'

/** What a caller means to do. */
export interface Intent {
  /** The caller's own, if it chose one. */
  id: string | undefined
  tool: string
  routeDigest: string
  actionClass: ActionClass
  rule: string | undefined
  target: string
  arguments: ToolCall['arguments']
  request?: Particulars['request']
  task?: Particulars['task']
}

type Fixed = 'agent' | 'tool' | 'action_class' | 'action' | 'action_hash' | 'particulars' | 'rule'

/** An invocation that is bound and encrypted, and not yet stored: by a hold, or by its first claim. */
export interface Draft {
  row: InvocationKey &
    Pick<Invocation, Fixed | 'registry_version' | 'trace_id' | 'expires_at' | 'approval_id'> & {
      arguments: Buffer
    }
  binding: Binding
  /** With no id of the caller's, an identical call may be a retry. */
  mindTwins: boolean
}

export function draftOf(
  { tenant, caller }: Access,
  intent: Intent,
  channel: Channel,
  /** When, or in how many milliseconds. */
  expiry: Date | number,
): Draft {
  const key = { tenant_id: tenant.id, id: intent.id ?? randomUUIDv7(), principal: caller.principal }
  const expiresAt = typeof expiry === 'number' ? new Date(Date.now() + expiry) : expiry
  const binding = bind({
    actionClass: intent.actionClass,
    principal: caller.principal,
    requestedBy: caller.agent,
    tenant: tenant.id,
    target: intent.target,
    inputHash: digestJson(intent.arguments.value),
    tool: intent.tool,
    routeDigest: intent.routeDigest,
    expiresAt: expiresAt.toISOString(),
    nonce: key.id,
  })
  const { progressToken: _onlyForThisRequest, ...meta } = channel.meta
  const particulars: Particulars = {
    binding,
    credential: caller.credential,
    capabilities: channel.capabilities,
    meta,
    request: intent.request,
    task: intent.task,
  }
  return {
    binding,
    mindTwins: intent.id === undefined,
    row: {
      agent: caller.agent,
      tool: intent.tool,
      action_class: intent.actionClass,
      action: actionOf(intent.tool, binding.inputHash, intent.request && [intent.target, intent.request]),
      action_hash: binding.actionHash,
      particulars: sealJson(tenant, key, 'particulars', particulars),
      arguments: seal(tenant, key, 'arguments', intent.arguments.text),
      rule: intent.rule ?? null,
      registry_version: tenant.registry.version,
      trace_id: traceIdOf(channel) ?? null,
      expires_at: expiresAt,
      approval_id: null,
      ...key,
    },
  }
}

/** What identical calls share. An effect outside the gateway is also told apart by how it was described. */
export function actionOf(tool: string, inputHash: string, described?: unknown): string {
  return digest(`${inputHash} ${tool}${described ? ` ${digestJson(described)}` : ''}`)
}

export function traceIdOf({ meta: { traceparent } }: Channel): string | undefined {
  return typeof traceparent === 'string' ? /^[\da-f]{2}-([\da-f]{32})-/.exec(traceparent)?.[1] : undefined
}
