import type { RequestListener } from 'node:http'
import { getRequestListener } from '@hono/node-server'
import { Hono } from 'hono'
import { sql } from 'kysely'
import type { Core } from '../core/core.ts'
import { discardRest } from '../platform/body.ts'
import { Refusal } from '../platform/refusals.ts'
import { tenantApi } from './api/app.ts'
import { operatorApi } from './api/operator.ts'
import { problemResponse } from './api/problem.ts'
import { consoleApp } from './console/app.tsx'
import { mcpEndpoints } from './mcp/endpoints.ts'
import { oauthApp } from './oauth/app.ts'
import { Servers } from './oauth/servers.ts'
import { wellKnown } from './well-known.ts'

interface HttpOptions {
  operatorToken: string
  allowedHosts: string[]
  allowedOrigins: string[]
  traceUrl: string | undefined
}

/** Everything that the gateway serves. */
export function httpListener(core: Core, options: HttpOptions): RequestListener {
  const servers = new Servers(core)
  const app = new Hono({ strict: false })
    .route('/', tenantApi(core))
    .route('/', wellKnown(core))
    .route('/', oauthApp(core, servers))
    .route('/', consoleApp(core, servers, options.traceUrl))
    .route('/operator/v1', operatorApi(core, options.operatorToken))
    .get('/healthz', (context) => context.json({ status: 'ok' }))
    // Redis is left out, since reads go on without it.
    .get('/readyz', async (context) => {
      await sql`select 1`.execute(core.db)
      return context.json({ status: 'ready' })
    })
    .notFound(({ req }) =>
      problemResponse(new Refusal('not_found', `Nothing answers ${req.method} at this path.`), core.log),
    )
    .onError((error) => problemResponse(error, core.log))

  const mcp = mcpEndpoints(core, options)
  const others = getRequestListener(app.fetch)
  const foreign = getRequestListener(() =>
    problemResponse(new Refusal('forbidden_origin', 'The Host header does not name this gateway.'), core.log),
  )
  const isOurs = hostCheck([new URL(core.publicUrl).hostname, 'localhost', ...options.allowedHosts])
  return (request, response) => {
    const served = isOurs(request.headers.host)
      ? (mcp(request, response) ?? others(request, response))
      : foreign(request, response)
    served.then(
      () => request.complete || discardRest(request),
      (error: unknown) => {
        core.log.error({ err: error }, 'a request could not be answered')
        response.destroy()
      },
    )
  }
}

/** DNS rebinding needs a name of the attacker's, so an address passes: probes and port forwards use one. */
function hostCheck(names: string[]): (host: string | undefined) => boolean {
  const ours = new Set(names.map((name) => name.toLowerCase()))
  const address = /^(\d+\.\d+\.\d+\.\d+|\[[\da-f:.]+\])(:\d+)?$/i
  return (host = '') => address.test(host) || ours.has(host.replace(/:\d+$/, '').toLowerCase())
}
