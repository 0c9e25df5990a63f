title: A better circuit for pose invariance
description: >
  Our own unsupervised circuit, with the 70 units of Bartlett & Sejnowski (1997). It sees the order
  of the views and where a sequence ends, and never the labels. Each other condition takes one
  change away, apart from "two sequences", which shows each person as two overlapping sequences at
  separate times.

  The inhibition of change is fitted to the trained views, so accuracy on them is close to perfect
  almost by construction. The held-out pose is the real test.

model: pose-improved
parameters: {faces: 20, pieces: 1}
precision: single
data:
  kind: heads
  people: max($faces, 20)
  background: clutter
  one_per: [identity, pose]
  first: {identity: $faces}
  resize: [120, 120]

phases:
  adapt: {steps: 1, learn: [code]}
  steady:
    steps: 1
    learn: [change]
    sequences: &turns {by: identity, along: pose, pieces: $pieces}
  compete:
    steps: 1
    learn: [feed, pattern]
    epochs: 5
    sequences: &sweeps {<<: *turns, direction: either}
  associate: {steps: 1, learn: [lateral], epochs: 2, sequences: *sweeps}
  test:
    until: attractor.ended
    steps: 200
    record:
      - {of: code.rate, keep: false}
      - {of: attractor.cycling, keep: false}
      - pattern.rate
      - attractor.rate

conditions:
  improved: {}
  no_mirror: {mirror: 0}
  no_steadying: {steadying: 0}
  no_vigilance: {vigilance: 0}
  no_trace: {trace: 1}
  two_sequences: {pieces: 2}
seeds: 5
folds: pose

readouts:
  v1_accuracy: {kind: nearest_neighbour, of: test/code.rate}
  feedforward_accuracy: {kind: nearest_neighbour, of: test/pattern.rate}
  attractor_accuracy: {kind: nearest_neighbour, of: test/attractor.rate}
  held_out_accuracy: {kind: nearest_neighbour, of: test/attractor.rate, queries: held_out}
  v1_held_out_accuracy:
    kind: nearest_neighbour
    of: test/code.rate
    queries: held_out
    conditions: improved
  sustained: {kind: pose_correlation, of: test/attractor.rate, summary: false}
  unseen:
    kind: pose_correlation
    of: test/attractor.rate
    queries: held_out
    summary: false
    conditions: improved
  cycles: {kind: mean, of: test/attractor.cycling, conditions: improved}

summary:
  v1_accuracy: {of: v1_accuracy, label: V1 alone}
  feedforward_accuracy: {of: feedforward_accuracy, label: the winner's code}
  attractor_accuracy:
    of: attractor_accuracy
    label: the attractor
    paper: "0.61 for 20 faces, 0.90 for 10, 1.00 for 5"
  held_out_accuracy: {of: held_out_accuracy, label: "the attractor, on a pose left out of training"}
  v1_held_out_accuracy: {of: v1_held_out_accuracy, label: "V1 alone, on that pose"}
  same_face_correlation: sustained.same_widest
  different_face_correlation: sustained.different_widest
  two_sequences_accuracy:
    of: attractor_accuracy
    condition: two_sequences
    label: with each person as two sequences
  cycles: {of: cycles, label: "share of stimuli that end in a cycle, not a fixed point"}

expect:
  - that: attractor_accuracy >= 0.9 and held_out_accuracy >= 0.6
    says: It recognises faces across the trained poses, and in a pose that it has never seen.
  - that: same_face_correlation > 0.8 and different_face_correlation < 0.2
    says: The farthest views of one face share an attractor, and different faces do not.
  - that: two_sequences_accuracy > attractor_accuracy - 0.1
    says: It does not need one sequence to be the whole of one person.

figures:
  ablation:
    caption: >
      What each change buys: accuracy with that change taken away. Bars show one s.d. over seeds.
    kind: bars
    of:
      feedforward: feedforward_accuracy
      attractor: attractor_accuracy
      held-out pose: held_out_accuracy
    y_range: [0, 1.05]
  invariance:
    caption: >
      Correlation between attractors, against the change of pose. Solid lines are the same face, and
      dashed ones different faces. Bands are one s.d. over seeds.
    kind: curves
    of:
      trained poses/same face: sustained.same
      trained poses/different faces: sustained.different
      held-out pose/same face: unseen.same
      held-out pose/different faces: unseen.different
    conditions: improved
    y_range: [-0.1, 1.05]
