/** True when Postgres could not be reached or went away, rather than rejected the statement. */
export function isOutage(error: unknown): boolean {
  if (error instanceof Error && 'severity' in error && 'code' in error)
    return /^(08|53|57P)/.test(String(error.code))
  if (error instanceof AggregateError) return error.errors.some(isOutage)
  return (
    error instanceof Error &&
    ('syscall' in error || /^(Connection terminated|timeout exceeded|Client has)/.test(error.message))
  )
}
