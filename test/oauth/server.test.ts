import {
  OAuthMetadataSchema,
  OpenIdProviderDiscoveryMetadataSchema,
} from '@modelcontextprotocol/sdk/shared/auth.js'
import { expect, test } from 'vitest'
import { agentAt, type Wire } from '../support/agent.ts'
import { message, status, useGateway } from '../support/mail.ts'
import { newVisitor } from '../support/visitor.ts'
import { callback, oauthTenant, useProvider } from './setup.ts'

const gateway = useGateway({ worker: false })
const provider = useProvider()
const invalidGrant = { status: 400, error: 'invalid_grant' }
const get = async (url: string): Promise<Wire> => (await fetch(url)).json()

test('the metadata is wherever a client looks, and each endpoint points to it', async () => {
  const { tenant } = await oauthTenant(gateway, provider)
  const resource = await get(
    `${gateway.url}/.well-known/oauth-protected-resource/t/${tenant.id}/routes/mail/mcp`,
  )
  expect(resource.authorization_servers).toEqual([tenant.url, provider.url])
  for (const name of ['oauth-authorization-server', 'openid-configuration']) {
    for (const url of [
      `${gateway.url}/.well-known/${name}/t/${tenant.id}`,
      `${tenant.url}/.well-known/${name}`,
    ]) {
      const document = await get(url)
      OpenIdProviderDiscoveryMetadataSchema.parse(document)
      expect(OAuthMetadataSchema.parse(document)).toMatchObject({
        issuer: tenant.url,
        code_challenge_methods_supported: ['S256'],
      })
    }
  }
  expect(await get(`${gateway.url}/.well-known/oauth-authorization-server/t/absent`)).toMatchObject({
    status: 404,
  })
})

test('a token is for the MCP endpoint that was named, however it was spelt', async () => {
  const { tenant, signedIn, authorize, token } = await oauthTenant(gateway, provider)
  const ann = await signedIn('ann')
  const route = tenant.routeUrl('mail')
  const redeem = async (asked: string | undefined, fields: object) =>
    token({ ...(await authorize(ann, { resource: asked, scope: 'openid offline_access admin' })), ...fields })

  const whole = await redeem(undefined, { resource: `${tenant.mcpUrl}/` })
  expect(Object.keys(whole).toSorted()).toEqual([
    'access_token',
    'expires_in',
    'refresh_token',
    'scope',
    'status',
    'token_type',
  ])
  for (const url of [tenant.mcpUrl, route]) await agentAt(url, whole.access_token).list()

  const narrow = await redeem(`${route.replace('http', 'HTTP')}/`, { resource: route })
  await agentAt(route, narrow.access_token).list()
  await expect(agentAt(tenant.mcpUrl, narrow.access_token).list()).rejects.toMatchObject({ status: 401 })
  for (const resource of [tenant.mcpUrl, `${tenant.url}/api/v1`])
    expect(await redeem(route, { resource })).toMatchObject({ error: 'invalid_target' })
})

test('a bad request goes back to the client, with the issuer', async () => {
  const { tenant, signedIn, begin, answer } = await oauthTenant(gateway, provider)
  const ann = await signedIn('ann')
  const cases: [Record<string, string | undefined>, string][] = [
    [{ resource: `${tenant.url}/api/v1` }, 'invalid_target'],
    [{ resource: `${gateway.url}/t/other/mcp` }, 'invalid_target'],
    [{ code_challenge: undefined, code_challenge_method: undefined }, 'invalid_request'],
    [{ code_challenge_method: 'plain' }, 'invalid_request'],
    [{ response_type: 'token' }, 'unsupported_response_type'],
    [{ prompt: 'none' }, 'consent_required'],
  ]
  const answerIn = ({ search, hash }: URL) => Object.fromEntries(new URLSearchParams(search || hash.slice(1)))
  for (const [changes, error] of cases)
    expect(answerIn(new URL((await begin(ann, changes)).next))).toMatchObject({
      error,
      state: 'kept',
      iss: tenant.url,
    })
  expect(answerIn(await answer(ann, (await begin(ann)).next, 'deny'))).toMatchObject({
    error: 'access_denied',
  })
  expect((await tenant.api.get('/connections')).items).toEqual([])
})

test("redirects go to HTTPS, to loopback on any port and to an app's own scheme, and only as registered", async () => {
  const { signedIn, register, begin, answer } = await oauthTenant(gateway, provider)
  const ann = await signedIn('ann')
  const others = ['https://client.example/callback', 'cursor://anysphere.cursor-mcp/oauth/callback']
  const { client_id } = await register({ redirect_uris: [callback, 'http://localhost/cb', ...others] })
  for (const redirect_uri of ['http://127.0.0.1:2/callback', 'http://localhost:2/cb', ...others]) {
    const { next } = await begin(ann, { client_id, redirect_uri })
    expect(await ann.text(next)).toContain(new URL(redirect_uri).host)
    expect((await answer(ann, next)).href).toContain(`${redirect_uri}?code=`)
  }
  for (const redirect_uri of ['http://127.0.0.1:1/other', 'https://client.example:8443/callback'])
    expect((await begin(ann, { client_id, redirect_uri })).response.status).toBe(400)
  const faulty = await begin(ann, { client_id, redirect_uri: others[0], response_type: 'token' })
  expect([faulty.next, await faulty.response.text()]).toEqual(['', expect.stringContaining('response_type')])
  for (const uri of [
    'http://client.example/cb',
    'javascript:alert(1)',
    'data:text/html,x',
    `${callback}#x`,
    'x',
  ])
    expect(await register({ redirect_uris: [uri] })).toMatchObject({
      status: 400,
      error: 'invalid_redirect_uri',
    })
})

test('only the browser that began a request can consent to it, from its own page', async () => {
  const { tenant, signedIn, begin } = await oauthTenant(gateway, provider)
  const ann = await signedIn('ann')
  await expect(ann.post((await begin(newVisitor(tenant))).next, { answer: 'allow' })).rejects.toThrow(
    'another browser',
  )
  await expect(ann.post((await begin(ann)).next, { answer: 'allow', csrf: 'x' })).rejects.toMatchObject({
    status: 403,
  })
  expect((await tenant.api.get('/connections')).items).toEqual([])
})

test('a code needs its verifier and its tenant, and using it twice ends what it gave', async () => {
  const { tenant, signedIn, authorize, token } = await oauthTenant(gateway, provider)
  const other = await oauthTenant(gateway, provider)
  const fields = await authorize(await signedIn('ann'))
  expect(await token({ ...fields, code_verifier: 'x'.repeat(43) })).toMatchObject(invalidGrant)
  expect(await other.token(fields)).toMatchObject({ error: 'invalid_client' })
  const { access_token } = await token(fields)
  await agentAt(tenant.mcpUrl, access_token).list()
  await expect(agentAt(other.tenant.mcpUrl, access_token).list()).rejects.toMatchObject({ status: 401 })
  expect(await token(fields)).toMatchObject(invalidGrant)
  await expect(agentAt(tenant.mcpUrl, access_token).list()).rejects.toMatchObject({ status: 401 })
})

test('any replica serves any step, and the reuse of a refresh token ends the connection', async () => {
  const { tenant, signedIn, begin, token, audit } = await oauthTenant(gateway, provider)
  const replica = await gateway.addReplica()
  const there = (url: string) => url.replace(/^http:\/\/[^/]+/, replica.url)
  const ann = await signedIn('ann')
  const { client_id, verifier, next } = await begin(ann)
  for (const [key, value] of ann.cookies)
    if (key.startsWith('localhost')) ann.cookies.set(key.replace(/^\S+/, new URL(replica.url).host), value)
  const onward = (await ann.post(there(next), { answer: 'allow' })).headers.get('refresh')!.slice(7)
  const code = new URL((await ann.send(onward)).headers.get('location')!).searchParams.get('code')!
  const first = await token(
    { grant_type: 'authorization_code', client_id, code, code_verifier: verifier },
    replica.url,
  )
  const refresh = ({ refresh_token }: Wire, at?: string) =>
    token({ grant_type: 'refresh_token', client_id, refresh_token }, at)

  const second = await refresh(first)
  const agent = agentAt(tenant.mcpUrl, second.access_token)
  await agent.via(replica.url).call('mail__send', message)
  expect(await refresh(first, replica.url)).toMatchObject(invalidGrant)
  expect(await refresh(second)).toMatchObject(invalidGrant)
  await expect(agent.via(replica.url).list()).rejects.toMatchObject({ status: 401 })
  expect(await audit('kind=connection.revoked')).toMatchObject([{ cause: 'reuse' }])
  expect(await audit('kind=invocation.revoked')).toHaveLength(1)
})

test('a refresh token that is sent many times at once leaves no working token', async () => {
  const { tenant, signedIn, connect } = await oauthTenant(gateway, provider)
  const { refresh } = await connect(await signedIn('ann'))
  const replies = await Promise.all(Array.from({ length: 6 }, () => refresh()))
  const won = replies.filter((reply) => reply.error !== 'invalid_grant')
  expect(won.length).toBeLessThan(2)
  for (const { access_token } of won)
    await expect(agentAt(tenant.mcpUrl, access_token).list()).rejects.toMatchObject({ status: 401 })
  expect((await tenant.api.get('/connections')).items).toEqual([])
})

test('a suspension spends no refresh token, and a client can sign out', async () => {
  const { tenant, signedIn, connect, signOut, audit } = await oauthTenant(gateway, provider)
  const { client_id, refresh, agent } = await connect(await signedIn('ann'))
  const held = await agent.call('mail__send', message)
  const setState = async (state: string) => {
    await gateway.sql(
      `update tenants set state = '${state}', authority_version = authority_version + 1 where id = '${tenant.id}'`,
    )
    await gateway.core.tenants.fresh(tenant.id)
  }
  await setState('suspended')
  expect(await refresh()).toMatchObject({ error: 'temporarily_unavailable' })
  await setState('active')
  const { access_token, refresh_token } = await refresh()
  expect(await status(agentAt(tenant.mcpUrl, access_token), held)).toMatchObject({ state: 'held' })

  expect(await signOut({ client_id, token: refresh_token })).toEqual({ status: 200 })
  await expect(agent.list()).rejects.toMatchObject({ status: 401 })
  expect(await audit('kind=connection.revoked')).toMatchObject([{ cause: 'signed_out' }])
})

test('no code, token or secret is stored as it was given out', async () => {
  const { tenant, signedIn, connect, register } = await oauthTenant(gateway, provider)
  const { code, tokens } = await connect(await signedIn('ann'))
  const registered = await register({ token_endpoint_auth_method: 'client_secret_post' })
  const headless = await tenant.api.post('/connections', { name: 'nightly', toolset: 'reading' })
  const tables = ['oauth_records', 'connections', 'audit_pending']
  const stored = JSON.stringify(
    await Promise.all(tables.map((name) => gateway.sql(`select t::text from ${name} t`))),
  )
  for (const secret of [
    code,
    tokens.access_token,
    tokens.refresh_token,
    registered.client_secret,
    headless.client_secret,
  ]) {
    expect(stored).not.toContain(secret)
    expect(stored).not.toContain(Buffer.from(secret).toString('hex'))
  }
})

test('registration is bounded in size, rate, count and time, and grants nothing', async () => {
  const { tenant, signedIn, connect, register, post, token, begin } = await oauthTenant(gateway, provider)
  const refused = { error: 'invalid_client_metadata' }
  expect(await register({ padding: 'x'.repeat(9_000) })).toMatchObject({ ...refused, status: 413 })
  expect(await register({ client_name: 'a\0b' })).toMatchObject(refused)
  expect(await register({ redirect_uris: [] })).toMatchObject(refused)
  const headers = { 'content-type': 'application/json' }
  expect(await post('register', { headers, body: '{' })).toMatchObject({ ...refused, status: 400 })

  const greedy = {
    client_id: 'nightly',
    grant_types: ['client_credentials'],
    token_endpoint_auth_method: 'client_secret_post',
  }
  const { client_id, client_secret } = await register(greedy)
  expect(await token({ grant_type: 'client_credentials', client_id, client_secret })).toMatchObject({
    status: 400,
  })

  const ann = await signedIn('ann')
  const used = await connect(ann)
  await gateway.sql(
    `update oauth_records set expires_at = expires_at - interval '25 hours' where kind = 'Client'`,
  )
  expect((await begin(ann, { client_id })).response.status).toBe(400)

  const limits = { ...gateway.core.limits, oauth_clients: 3, oauth_registrations_per_minute: 12 }
  const replica = await gateway.addReplica({ limits })
  const replies = []
  // Enough to pass the limit even if some of it comes back meanwhile.
  for (let count = 0; count < 25; count++)
    replies.push(
      await post('register', { headers, body: JSON.stringify({ redirect_uris: [callback] }) }, replica.url),
    )
  expect(replies).toContainEqual(expect.objectContaining({ status: 429, error: 'temporarily_unavailable' }))
  expect(
    await gateway.sql(`select 1 from oauth_records where kind = 'Client' and tenant_id = '${tenant.id}'`),
  ).toHaveLength(3)
  expect(await used.refresh()).toMatchObject({ status: 200 })
})

test("a connection's tokens are limited by the minute, which spends none and stops nobody else", async () => {
  const { signedIn, connect } = await oauthTenant(gateway, provider)
  const ann = await signedIn('ann')
  const [busy, quiet] = [await connect(ann), await connect(ann)]
  const replica = await gateway.addReplica({ limits: { ...gateway.core.limits, oauth_tokens_per_minute: 2 } })
  let [reply, last] = [busy.tokens, '']
  for (let count = 0; count < 5 && reply.status === 200; count++)
    reply = await busy.refresh((last = reply.refresh_token), replica.url)
  expect(reply).toMatchObject({ status: 429, error: 'temporarily_unavailable' })
  expect(await quiet.refresh(undefined, replica.url)).toMatchObject({ status: 200 })
  expect(await busy.refresh(last)).toMatchObject({ status: 200 })
})

test('a gateway that serves OAuth writes only its own log', async () => {
  const { tenant, signedIn, connect, token } = await oauthTenant(gateway, provider)
  const { refresh, client_id } = await connect(await signedIn('ann'))
  const served = await gateway.spawn('serve')
  expect(await refresh(undefined, served.url)).toMatchObject({ status: 200 })
  await token({ grant_type: 'password', client_id }, served.url)
  for (const query of ['', `client_id=${client_id}`])
    await fetch(`${served.url}/t/${tenant.id}/console/authorize?${query}`, { redirect: 'manual' })
  await served.kill('SIGTERM')
  expect(
    served
      .log()
      .split('\n')
      .filter((line) => line && !line.startsWith('{')),
  ).toEqual([])
})

test('behind HTTPS the cookies are Secure, whatever the request says of itself', async () => {
  const { tenant, register } = await oauthTenant(gateway, provider)
  const replica = await gateway.addReplica({ publicUrl: 'https://gateway.example' })
  const query = new URLSearchParams({
    client_id: (await register()).client_id,
    response_type: 'code',
    code_challenge: 'x'.repeat(43),
    code_challenge_method: 'S256',
  })
  const { headers } = await fetch(`${replica.url}/t/${tenant.id}/console/authorize?${String(query)}`, {
    redirect: 'manual',
    headers: { 'x-forwarded-proto': 'http' },
  })
  expect(headers.get('location')).toMatch(`/t/${tenant.id}/console/consent/`)
  const cookie = expect.stringMatching(new RegExp(`path=/t/${tenant.id}/console/.*secure; httponly`))
  expect(headers.getSetCookie()).toEqual([cookie, cookie])
})
