title: A Kohonen map unfolds
description: >
  Kohonen (1982). Points of a square, lifted onto a sphere, are shown in random order. The
  neighbourhood that learns with each winner shrinks in four stages.

model: kohonen
data:
  kind: trials
  labels: {x: &side {from: -0.4, to: 0.4, count: 40}, y: *side, z: 1}
phases:
  start: {steps: 1, stimuli: {at_most: 1}, learn: [feed], set: {eta: 0}, record: [feed.weights]}
  wide: {steps: 1, learn: [feed], record: [feed.weights]}
  middle: {steps: 1, learn: [feed], set: {reach: 4}}
  near: {steps: 1, learn: [feed], set: {reach: 2}}
  narrow: {steps: 1, epochs: 4, learn: [feed], set: {reach: 0.8, eta: 0.03}, record: [feed.weights]}
seeds: 5
readouts:
  first_folds: {kind: folds, of: start/feed.weights, connection: feed}
  early_folds: {kind: folds, of: wide/feed.weights, connection: feed, summary: false}
  folds: {kind: folds, of: narrow/feed.weights, connection: feed}
expect:
  - {that: first_folds > 0.4 and folds == 0, says: A random mesh ends without a single fold.}
figures:
  unfolding:
    caption: Each unit at its weights, joined to its neighbours on the sheet.
    panels:
      - {kind: mesh, of: first_folds.mesh, title: at random}
      - {kind: mesh, of: early_folds.mesh, title: wide neighbourhood}
      - {kind: mesh, of: folds.mesh, title: narrow}
