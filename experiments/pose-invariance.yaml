title: Learning pose invariance from the order of views
description: >
  Bartlett & Sejnowski (1997), part 2. A network sees each person turn their head, and is never told
  who is who. A trace of recent activity links successive views, first in the feedforward weights
  and then in the lateral ones.

  "paper" has the paper's rules, behind a front end of ours and with a lower rate for the losers.
  "as published" has neither change. The trace is reset between people, which tells the network
  where one ends, so accuracy on the trained poses flatters it. Look at the held-out pose, and at V1
  alone.

model: pose
parameters: {faces: 20}
precision: single
data:
  kind: heads
  people: max($faces, 20)
  background: clutter
  one_per: [identity, pose]
  first: {identity: $faces}
  resize: [120, 120]

phases:
  adapt: {steps: 1, learn: [scored]}
  decorrelate: {steps: 1, learn: [shared]}
  readapt: {steps: 1, learn: [rescored]}
  compete:
    steps: 1
    learn: [feed]
    epochs: 40
    sequences: {by: identity, along: pose, direction: either}
  associate: {steps: 1, learn: [lateral], sequences: {by: identity, along: pose}}
  test:
    until: attractor.ended
    steps: 200
    record:
      - {of: code.rate, keep: false}
      - {of: pattern.drive, keep: false}
      - {of: attractor.cycling, keep: false}
      - pattern.rate
      - attractor.rate

conditions:
  paper: {}
  no_trace: {trace: 1}
  hebb: {lateral_trace: 1}
  griniasty:
    model.connections.lateral.rule: {kind: griniasty, of: pattern, a: 0.7, baseline: 2 / $units}
  as_published: {front: v1, losers: 0.1}
seeds: 5
folds: {hold_out: pose, conditions: paper}

readouts:
  v1_accuracy: {kind: nearest_neighbour, of: test/code.rate}
  feedforward_accuracy: {kind: nearest_neighbour, of: test/pattern.rate}
  attractor_accuracy: {kind: nearest_neighbour, of: test/attractor.rate}
  held_out_accuracy: {kind: nearest_neighbour, of: test/attractor.rate, queries: held_out}
  v1_held_out_accuracy: {kind: nearest_neighbour, of: test/code.rate, queries: held_out}
  feedforward: {kind: pose_correlation, of: test/pattern.rate, summary: false}
  sustained: {kind: pose_correlation, of: test/attractor.rate, summary: false}
  unseen: {kind: pose_correlation, of: test/attractor.rate, queries: held_out, summary: false}
  cycles: {kind: mean, of: test/attractor.cycling}
  tuning: {kind: pose_tuning, of: test/pattern.drive, active: test/pattern.rate}
  fields:
    kind: unit_fields
    units: tuning.preferred
    active: test/pattern.rate
    of: feed
    conditions: paper

summary:
  v1_accuracy: {of: v1_accuracy, label: "V1 alone, as the units receive it"}
  feedforward_accuracy: {of: feedforward_accuracy, label: the winners' code}
  attractor_accuracy:
    of: attractor_accuracy
    label: the attractor
    paper: "0.61 for 20 faces, 0.90 for 10, 1.00 for 5"
  held_out_accuracy: {of: held_out_accuracy, label: "the attractor, on a pose left out of training"}
  v1_held_out_accuracy: {of: v1_held_out_accuracy, label: "V1 alone, on that pose"}
  same_face_correlation: sustained.same_widest
  different_face_correlation: sustained.different_widest
  no_trace_accuracy:
    of: attractor_accuracy
    condition: no_trace
    label: "the attractor, with no trace"
  no_trace_same_face_correlation: {of: sustained.same_widest, condition: no_trace}
  hebb_accuracy:
    of: attractor_accuracy
    condition: hebb
    label: with plain Hebb as the lateral rule
  griniasty_accuracy:
    of: attractor_accuracy
    condition: griniasty
    label: with Griniasty's lateral rule
  as_published_accuracy:
    of: attractor_accuracy
    condition: as_published
    label: "with raw energy, and losers at 0.1"
  tuning_breadth: tuning.breadth
  no_trace_tuning_breadth:
    of: tuning.breadth
    condition: no_trace
    label: "the same, with no trace"
  cycles: {of: cycles, label: "share of stimuli that end in a cycle, not a fixed point"}

expect:
  - that: attractor_accuracy >= no_trace_accuracy + 0.2
    says: The trace makes recognition across pose much better.
  - that: tuning_breadth > no_trace_tuning_breadth
    says: It broadens the units' tuning to pose.
  - that: >-
      same_face_correlation > no_trace_same_face_correlation and different_face_correlation < 0.2
    says: It brings distant views of one face together, without bringing different faces together.

figures:
  figure5:
    caption: >
      Correlation between codes, against the change of pose. Solid lines are the same face, and
      dashed ones different faces; a good code keeps them far apart. Bands are one s.d. over seeds.
      a: The feedforward winners, with and without the trace. b: The attractor under three lateral
      rules, of which "paper" is Hebb plus trace. "held-out pose" is that rule, for a pose left out
      of training against the trained ones.
    paper: >
      Figure 5. The trace broadens the feedforward tuning, and with Hebb plus trace the attractor is
      largely invariant.
    panels:
      - kind: curves
        title: Feedforward
        of: {same face: feedforward.same, different faces: feedforward.different}
        conditions: [paper, no_trace]
        y_range: [-0.1, 1.05]
      - kind: curves
        title: Attractor
        of:
          same face: sustained.same
          different faces: sustained.different
          held-out pose/same face: unseen.same
          held-out pose/different faces: unseen.different
        conditions: [paper, hebb, griniasty]
        y_range: [-0.1, 1.05]
  accuracy:
    caption: >
      Nearest-neighbour recognition at each stage, under each condition. A stage helps only if it
      beats the one before it. Bars show one s.d. over seeds.
    kind: bars
    of:
      V1: v1_accuracy
      feedforward: feedforward_accuracy
      attractor: attractor_accuracy
      held-out pose: held_out_accuracy
    y_range: [0, 1.05]
  rules:
    caption: >
      Correlations under every condition, and any that you add. A rule that gives all faces one code
      has both of its lines at 1. Conditions that differ only in their lateral rule coincide in (a).
    panels:
      - kind: curves
        title: Feedforward
        of: {same face: feedforward.same, different faces: feedforward.different}
        y_range: [-0.1, 1.05]
      - kind: curves
        title: Attractor
        of: {same face: sustained.same, different faces: sustained.different}
        y_range: [-0.1, 1.05]
  units:
    caption: >
      Learned units of the first seed. Top: the mean of the images for which a unit wins. Middle:
      its weights from V1, as the strongest orientation at each place; red means more of it than the
      average face has, and blue less. Bottom: its drive from its preferred face and from the
      others. A flat curve is invariance.
    kind: unit_portraits
    preferred: tuning.preferred
    others: tuning.others
    best: fields.best
    weights: fields.weights
    on_off: true
    conditions: paper
