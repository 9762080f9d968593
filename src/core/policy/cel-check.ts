import type { CelEnv } from '@bufbuild/cel'
import { RE2JS } from 're2js'
import { didYouMean } from '../registry/problems.ts'
import type { Node } from './cel-tree.ts'

/** The variables of an expression, each with its fields where those are fixed. */
export type Scope = ReadonlyMap<string, readonly string[] | undefined>

const typeNames = ['bool', 'bytes', 'double', 'int', 'list', 'map', 'null_type', 'string', 'type', 'uint']

/** Finds, before signing, the mistakes that would otherwise deny every call: unknown names and bad patterns. */
export function faultsOf(node: Node | undefined, scope: Scope, environment: CelEnv): string[] {
  const within = (nodes: (Node | undefined)[], inner: Scope = scope): string[] => [
    ...new Set(nodes.flatMap((child) => faultsOf(child, inner, environment))),
  ]
  const kind = node?.exprKind
  switch (kind?.case) {
    case 'identExpr': {
      const { name } = kind.value
      if (scope.has(name) || typeNames.includes(name)) return []
      const known = [...scope.keys()].filter((variable) => /^[a-z]/i.test(variable))
      return [`names the unknown variable "${name}"; it can use ${known.join(', ')}`]
    }
    case 'selectExpr': {
      const { operand, field } = kind.value
      const owner = operand?.exprKind.case === 'identExpr' ? operand.exprKind.value.name : ''
      const fields = scope.get(owner)
      if (!fields || fields.includes(field)) return within([operand])
      return [`names the unknown field "${owner}.${field}"; ${owner} has ${fields.join(', ')}`]
    }
    case 'callExpr': {
      const { function: name, target, args } = kind.value
      const namespace = target?.exprKind.case === 'identExpr' ? target.exprKind.value.name : ''
      if (environment.funcs.find(`${namespace}.${name}`)) return within(args)
      return [...callFaults(name, args, environment), ...within([target, ...args])]
    }
    case 'listExpr':
      return within(kind.value.elements)
    case 'structExpr':
      return within(
        kind.value.entries.flatMap(({ keyKind, value }) =>
          keyKind.case === 'mapKey' ? [keyKind.value, value] : [value],
        ),
      )
    case 'comprehensionExpr': {
      const { iterVar, accuVar, iterRange, loopStep } = kind.value
      const inner = new Map(scope).set(iterVar, undefined).set(accuVar, undefined)
      return [...within([iterRange]), ...within([loopStep], inner)]
    }
    default:
      return []
  }
}

function callFaults(name: string, args: Node[], environment: CelEnv): string[] {
  const isOperator = !/^[a-z]/i.test(name)
  if (!isOperator && !environment.funcs.find(name)) {
    const known = Array.from(environment.funcs, (func) => func.name)
    return [`calls the unknown function "${name}"${didYouMean(name, known)}`]
  }
  const argument = args.at(-1)?.exprKind
  if (name !== 'matches' || argument?.case !== 'constExpr') return []
  const { constantKind } = argument.value
  try {
    if (constantKind.case === 'stringValue') RE2JS.compile(constantKind.value)
    return []
  } catch (error) {
    return [`has a pattern that RE2 cannot read (${(error as Error).message})`]
  }
}
