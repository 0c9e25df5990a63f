title: Hebbian and anti-Hebbian learning find all 16 bars
description: >
  Földiák (1990). Each pattern is a random mix of bars, and no bar is ever shown by name. Feedforward
  weights learn what comes together, while lateral inhibition keeps units from learning the same.

model: foldiak
data: {kind: random_bars, count: 6000}
dt: 0.5
phases:
  thresholds: {duration: 60, learn: [cortex], stimuli: {at_most: 100}, set: {gamma: 0.1}}
  train: {duration: 60, learn: [cortex, feed, lateral], record: [feed.weights]}
  test: {duration: 60, stimuli: test, record: [cortex.on]}
conditions:
  whole: {}
  no_inhibition: {alpha: 0}
readouts:
  bars: {kind: cell_information, of: test/cortex.on, about: bar, summary: false}
summary:
  found: {of: bars.perfect, label: bars that have a unit to themselves}
  found_without_inhibition: {of: bars.perfect, condition: no_inhibition, label: with no lateral learning}
expect:
  - {that: found == 16, says: Each of the 16 bars gets a unit that answers it alone.}
  - {that: found_without_inhibition < 16, says: That needs the anti-Hebbian weights.}
figures:
  bars:
    caption: Each unit's feedforward weights after learning.
    kind: receptive_fields
    of: train/feed.weights
