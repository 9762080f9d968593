import type { IncomingMessage, ServerResponse } from 'node:http'
import { unescape } from 'node:querystring'
import { Feeds } from '../../core/content/feeds.ts'
import { Listings } from '../../core/content/listings.ts'
import { Watches } from '../../core/content/watches.ts'
import type { Core } from '../../core/core.ts'
import { SessionIds } from './legacy/session-ids.ts'
import { Sessions } from './legacy/sessions.ts'
import type { Front } from './request.ts'
import { serve } from './serve.ts'

/** `/t/:tenant/mcp` and `/t/:tenant/routes/:route/mcp`, also as the absolute URL that a proxy may send. */
const endpoint = /^(?:https?:\/\/[^/?]+)?\/t\/([^/?]+)(?:\/routes\/([^/?]+))?\/mcp\/?(?:\?|$)/

/** Nothing, if the request is for some other path. */
type Endpoints = (incoming: IncomingMessage, outgoing: ServerResponse) => Promise<void> | undefined

/** Both MCP endpoints. They answer on Node's own objects: passing through Hono would cost a twentieth of each read. */
export function mcpEndpoints(core: Core, options: { allowedOrigins: string[] }): Endpoints {
  const listings = new Listings()
  const front: Front = {
    core,
    origins: new Set([core.publicUrl, ...options.allowedOrigins].map((url) => originOf(url))),
    sessionIds: new SessionIds(),
    sessions: new Sessions(core.coordination),
    listings,
    watches: new Watches(core, listings, new Feeds(core)),
  }
  return (incoming, outgoing) => {
    const [, tenant, route] = endpoint.exec(incoming.url ?? '') ?? []
    if (!tenant) return undefined
    return serve(front, incoming, outgoing, decoded(tenant), route && decoded(route))
  }
}

function decoded(segment: string): string {
  return segment.includes('%') ? unescape(segment) : segment
}

/** `URL.origin` would turn every browser extension's and desktop shell's scheme into "null". */
function originOf(url: string): string {
  const { protocol, host } = new URL(url)
  return `${protocol}//${host}`
}
