title: Attractors that remember the order of their patterns
description: >
  Griniasty, Tsodyks & Amit (1993). Uncorrelated patterns are learned in a ring, with a link from
  each to the next. If the link is strong enough, the attractors of nearby patterns become
  correlated. Hebb plus trace in Bartlett & Sejnowski (1997) generalises this rule.

model:
  parameters: {a: 0.7}
  layers:
    cue: {kind: input}
    memory:
      from: cue
      equations: rate <- sign(field)
      initial: {rate: input}
  connections:
    lateral: {from: memory, to: memory.field, rule: {kind: griniasty, of: cue, a: $a, ring: true}}
data: {kind: patterns, count: 13}
phases:
  store: {steps: 1, learn: [lateral], sequences: {}}
  recall: {until: steady, steps: 100, record: [memory.rate]}
conditions:
  strong_link: {}
  weak_link: {a: 0.4}
readouts:
  correlation: {kind: ring_correlation, of: recall/memory.rate}
summary:
  correlation_at_1: {of: correlation.at_1, paper: "0.66"}
  correlation_at_2: {of: correlation.at_2, paper: "0.33"}
  correlation_at_3: {of: correlation.at_3, paper: "0.12"}
  correlation_at_4: {of: correlation.at_4, paper: "0.04"}
  correlation_at_5: {of: correlation.at_5, paper: "0.01"}
  weak_link_at_1:
    of: correlation.at_1
    condition: weak_link
    label: "1 apart, with a = 0.4"
    paper: "0"
expect:
  - that: >-
      abs(correlation_at_1 - 0.66) < 0.005 and abs(correlation_at_2 - 0.33) < 0.005 and
      abs(correlation_at_3 - 0.12) < 0.005 and abs(correlation_at_4 - 0.04) < 0.005 and
      abs(correlation_at_5 - 0.01) < 0.005
    says: With a = 0.7, attractors 1 to 5 apart correlate as the theory says.
  - that: abs(weak_link_at_1) < 0.005
    says: With a = 0.4, they are uncorrelated.
figures:
  correlation:
    caption: >-
      The correlation between two attractors, against how far apart their patterns were in training.
    kind: curves
    of: correlation.curve
    x_label: distance in the ring
