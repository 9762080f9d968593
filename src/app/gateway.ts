import { once } from 'node:events'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import type { Core } from '../core/core.ts'
import { httpListener } from '../interfaces/http.ts'
import { Refusal } from '../platform/refusals.ts'
import type { Config } from './config.ts'

const lastRepliesMs = 10_000

export interface RunningGateway {
  port: number
  /** Stops accepting, ends whatever only waits, and lets what was sent be answered. */
  close(): Promise<void>
}

export async function startGateway(core: Core, config: Config): Promise<RunningGateway> {
  // Longer than a load balancer's idle time, so that it is never this side that closes under a request.
  const server = createServer(
    { keepAliveTimeout: 75_000, requestTimeout: 120_000 },
    httpListener(core, config),
  )
  await once(server.listen({ host: config.host, port: config.port, backlog: 4_096 }), 'listening').catch(
    (cause: Error) => {
      throw new Refusal('invalid_configuration', `The gateway cannot listen: ${cause.message}.`, { cause })
    },
  )

  return {
    port: (server.address() as AddressInfo).port,
    async close() {
      const closed = new Promise((resolve) => server.close(resolve))
      const closeIdle = setInterval(() => server.closeIdleConnections(), 50)
      await core.dispatches.drain()
      const closeAll = setTimeout(() => server.closeAllConnections(), lastRepliesMs)
      await closed
      clearInterval(closeIdle)
      clearTimeout(closeAll)
    },
  }
}
