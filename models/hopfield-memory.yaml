description: Units of ±1 that store patterns by Hebb's rule, and update together (Hopfield 1982).
layers:
  cue: {kind: input}
  memory:
    from: cue
    equations: |
      rate <- where(field < 0, -1, 1)
      overlap = mean(rate * input)
    initial: {rate: input}
connections:
  lateral: {from: memory, to: memory.field, weights: zeros, rule: hebb, bounds: no_self}
