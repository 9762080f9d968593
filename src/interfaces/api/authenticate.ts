import { setTimeout as sleep } from 'node:timers/promises'
import type { HttpBindings } from '@hono/node-server'
import type { MiddlewareHandler } from 'hono'
import type { Core } from '../../core/core.ts'
import { watchUpload } from '../../core/fairness/upload.ts'
import { isLoginToken } from '../../core/people/login-token.ts'
import { requireLogin } from '../../core/people/login.ts'
import { toRefusal } from '../../platform/refusals.ts'
import { bearerOf, challengeFor } from '../challenge.ts'
import type { ApiEnv } from './api.ts'
import { problemResponse } from './problem.ts'

/** For everything under `/t/:tenant/api/v1`. No byte of a body is read before this has passed. */
export function authenticated(core: Core): MiddlewareHandler<ApiEnv> {
  return async (context, next) => {
    const tenantId = context.req.param('tenant') ?? ''
    const resourcePath = `/t/${tenantId}/api/v1`
    const kind = context.req.path.replace(/\/$/, '') === `${resourcePath}/preflight` ? 'either' : 'api'
    const challenge = (error: unknown): Record<string, string> =>
      challengeFor(toRefusal(error), core.publicUrl, resourcePath)

    try {
      const tenant = await core.tenants.get(tenantId)
      const token = bearerOf(context.req.header('authorization'))
      const access = isLoginToken(token)
        ? (await requireLogin(core, tenant, token)).access
        : await core.authenticator.authenticate(tenant, token, { kind })
      context.set('access', access)
      context.set('limits', core.limits)
      context.set('meter', {
        onSize: watchUpload(core, access, (context.env as HttpBindings).outgoing),
        charge: (subject, work) => core.stalls.charge(access, subject, work),
      })
    } catch (error) {
      return problemResponse(error, core.log, challenge(error))
    }
    await next()
    if (context.res.status === 429)
      await sleep(core.pacer.delayOf(tenantId, context.req.header('content-length')))
    if (context.error) {
      for (const [name, value] of Object.entries(challenge(context.error))) context.header(name, value)
    }
  }
}
