import type { IncomingMessage, ServerResponse } from 'node:http'
import { resolveRoute } from '../../core/catalog/resolve.ts'
import { readingOf, watchUpload } from '../../core/fairness/upload.ts'
import { Refusal, toRefusal } from '../../platform/refusals.ts'
import { bearerOf, challengeFor } from '../challenge.ts'
import { errorOf } from './answer.ts'
import { serveModern } from './dispatch.ts'
import { serveLegacy } from './legacy/serve.ts'
import { openStream } from './legacy/stream.ts'
import type { Front, Visit } from './request.ts'
import { isModern } from './transport/bind.ts'
import { admitOrigin, preflightHeaders } from './transport/origin.ts'
import { readBody, readMessage } from './transport/receive.ts'
import { Responder } from './transport/respond.ts'

const allowedMethods = 'POST, GET, DELETE, OPTIONS'

/** One HTTP request to an MCP endpoint. A refusal that reaches this level is answered under its own status. */
export async function serve(
  front: Front,
  incoming: IncomingMessage,
  outgoing: ServerResponse,
  tenantId: string,
  route: string | undefined,
): Promise<void> {
  const { core } = front
  const { headers } = incoming
  const arrivedAt = performance.now()
  const responder = new Responder(outgoing, headers.accept)
  try {
    admitOrigin(front.origins, headers, outgoing)
    if (incoming.method === 'OPTIONS') return responder.empty(204, preflightHeaders(headers, allowedMethods))

    const tenant = core.tenants.peek(tenantId) ?? (await core.tenants.get(tenantId))
    const token = bearerOf(headers.authorization)
    const access = await core.authenticator.authenticate(tenant, token, { kind: 'mcp', route })
    if (route !== undefined) resolveRoute(access, route)
    const visit: Visit = {
      front,
      access,
      route,
      headers,
      responder,
      arrivedAt,
      authenticatedAt: performance.now(),
    }
    if (incoming.method !== 'POST') return await serveWithoutBody(visit, incoming)

    responder.requireAcceptable()
    responder.onLarge((bytes) => core.buffers.open(access, outgoing)(bytes))
    const body = await readBody(incoming, core.limits.request_bytes, watchUpload(core, access, outgoing))
    const message = core.stalls.charge(access, readingOf(body), () =>
      readMessage(body, core.limits.json_depth, responder),
    )
    await (isModern(message, headers) ? serveModern(visit, message) : serveLegacy(visit, message))
  } catch (error) {
    const refusal = toRefusal(error)
    core.metrics.refusals.add(1, { code: refusal.code })
    if (refusal.status >= 500 && !responder.signal.aborted) {
      core.log.error(
        { err: refusal, tenant: tenantId, route, trace_id: responder.traceId },
        'an MCP request failed',
      )
    }
    const path = `/t/${encodeURIComponent(tenantId)}${route ? `/routes/${encodeURIComponent(route)}` : ''}/mcp`
    const extra = challengeFor(refusal, core.publicUrl, path)
    if (refusal.retryAfterSeconds) extra['retry-after'] = String(refusal.retryAfterSeconds)
    if (refusal.status === 405) extra.allow = allowedMethods
    const delay = refusal.status === 429 ? core.pacer.delayOf(tenantId, headers['content-length']) : 0
    // Neither awaited nor a closure: a refusal that waits should keep nothing else of its request in memory.
    const finish = responder.finish.bind(responder, 'error', errorOf(refusal), refusal.status, extra)
    if (delay > 0) setTimeout(finish, delay)
    else finish()
  }
}

async function serveWithoutBody(visit: Visit, { method }: IncomingMessage): Promise<void> {
  const { front, access, route, headers, responder } = visit
  if (headers['mcp-session-id'] === undefined || (method !== 'GET' && method !== 'DELETE')) {
    throw new Refusal('method_not_allowed', 'Send MCP messages by POST. GET and DELETE need a session.')
  }
  const session = front.sessionIds.open(access, route, headers)
  const state = await front.sessions.stateOf(session)
  if (method === 'GET') return openStream(visit, session, state)
  await front.sessions.end(session)
  responder.empty(204)
}
