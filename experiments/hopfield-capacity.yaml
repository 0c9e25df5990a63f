title: Hopfield's memory breaks down near 0.14 patterns for each unit
description: >
  Random patterns are stored by Hebb's rule, and each recall starts from one of them. In a large
  network they stay put up to a load of 0.138 (Amit, Gutfreund & Sompolinsky 1985), with an overlap
  of 0.97, and are then lost. A finite network fades over a range, and a little later.

model: hopfield-memory
parameters: {units: 2000, load: 0.1}
precision: single
save_weights: false
data: {kind: patterns, units: $units, count: floor($load * $units + 0.5)}
phases:
  store: {steps: 1, learn: [lateral], clamp: {memory.rate: input}}
  recall: {steps: 100, stimuli: {at_most: 40}, record: [{of: memory.overlap, units: 0}]}
sweep: {load: {from: 0.08, to: 0.2, step: 0.02}}
readouts:
  overlap: {kind: mean, of: recall/memory.overlap}
summary:
  below: {of: overlap, at: {load: 0.12}, label: overlap with the pattern at a load of 0.12}
  near: {of: overlap, at: {load: 0.14}, label: at 0.14}
  above: {of: overlap, at: {load: 0.18}, label: at 0.18}
expect:
  - {that: below > 0.97 and near > 0.85, says: Patterns are kept up to a load of about 0.14.}
  - {that: above < 0.5, says: Soon after that they are lost.}
figures:
  capacity:
    caption: The overlap after 100 steps, for 40 of the stored patterns.
    kind: sweep
    of: overlap
    label: overlap with the pattern
    x_label: patterns for each unit
